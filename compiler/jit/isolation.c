/* Calling generated code in a child process, so that a crash in it is only an error. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for clone */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "jit/jit.h"
#include "jit/process.h"

typedef struct {
    void *start;
    size_t bytes;
} SharedBlock;

static void unmap(void *resource)
{
    const SharedBlock *mapping = resource;

    munmap(mapping->start, mapping->bytes);
}

void *shared_memory(Context *context, size_t bytes)
{
    SharedBlock *mapping = NEW(context->arena, SharedBlock);

    mapping->bytes = bytes + 1;
    mapping->start =
        mmap(NULL, mapping->bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (mapping->start == MAP_FAILED)
        longjmp(*context->arena->out_of_memory, 1);
    arena_defer(context->arena, unmap, mapping);
    return mapping->start;
}

/* The host program's handlers are not ours to run, and we must not outlive it. */
static bool detach_from_host(pid_t host)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGINT, SIGTERM};
    sigset_t none;

    for (int i = 0; i < COUNT_OF(fatal); i++)
        signal(fatal[i], SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return getppid() == host;
}

typedef struct {
    Entry entry;
    void **buffers;
    int32_t *dims;
    pid_t host;
    volatile int *result; /* negative until the call returns */
} IsolatedCall;

static IsolatedCall prepare_call(Context *context, Entry entry, void **buffers, int32_t *dims)
{
    IsolatedCall call = {entry, buffers, dims, getpid(), shared_memory(context, sizeof(int))};

    *call.result = -1;
    return call;
}

static int run_call(void *data)
{
    const IsolatedCall *call = data;

    if (detach_from_host(call->host))
        *call->result = call->entry(call->buffers, call->dims);
    return 0;
}

static int await_call(Context *context, const IsolatedCall *call, const Child *child)
{
    int error = errno, status = wait_for(context, child);

    if (child->id < 0)
        fail(context, "can't start a process to run the generated code: %s", strerror(error));
    if (*call->result < 0)
        fail(context,
             "the generated code stopped with a fault: %s\n"
             "help: check that --cc's flags suit this machine; otherwise please report this",
             WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
    return *call->result;
}

int call_isolated(Context *context, Entry entry, void **buffers, int32_t *dims)
{
    IsolatedCall call = prepare_call(context, entry, buffers, dims);
    Child child = prepare_child(context);

    child.id = fork();
    if (!child.id)
        _exit(run_call(&call));
    return await_call(context, &call, &child);
}

int call_lightly_isolated(Context *context, Entry entry, void **buffers, int32_t *dims)
{
    enum { STACK_BYTES = 8 << 20 };
    char *stack = shared_memory(context, STACK_BYTES);
    IsolatedCall call = prepare_call(context, entry, buffers, dims);
    Child child = prepare_child(context);

    child.id = clone(run_call, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, &call);
    return await_call(context, &call, &child);
}
