#include "driver/session.h"

#include <locale.h>
#include <stdlib.h>

onnxc_session *onnxc_open(onnxc_listener listener, void *user)
{
    onnxc_session *session = calloc(1, sizeof *session);

    if (session) {
        session->listener = listener;
        session->user = user;
    }
    return session;
}

void onnxc_close(onnxc_session *session)
{
    if (session)
        arena_free(&session->arena);
    free(session);
}

static void deliver(void *listener, Severity severity, const char *message)
{
    const onnxc_session *session = listener;

    if (session->listener)
        session->listener(session->user, (onnxc_message_kind)severity, message);
}

typedef struct {
    Context *context;
    Action action;
    const Request *request;
} Performance;

static void run_action(void *data)
{
    const Performance *p = data;

    p->action(p->context, p->request);
}

/* A failure may leave the action's context in any state, so the repeats are told in a copy. */
static bool run_and_sum_up(Performance *p)
{
    Context fresh = *p->context;
    bool succeeded = attempt(p->context, run_action, p) && !p->context->errors;

    report_repeats(&fresh);
    return succeeded;
}

static bool run_with_memory(onnxc_session *session, Performance *p)
{
    jmp_buf out_of_memory;
    volatile bool succeeded = false;

    p->context->arena->out_of_memory = session->arena.out_of_memory = &out_of_memory;
    if (setjmp(out_of_memory))
        deliver(session, SEVERITY_ERROR, "error: out of memory");
    else
        succeeded = run_and_sum_up(p);
    p->context->arena->out_of_memory = session->arena.out_of_memory = NULL;
    return succeeded;
}

onnxc_status perform_in(Arena *arena, onnxc_session *session, Action action, Request request)
{
    Context context = {.arena = arena,
                       .options = &session->options,
                       .file = request.subject,
                       .deliver = deliver,
                       .listener = session,
                       .files = &(KnownFiles){.arena = arena},
                       .node_errors = &(NodeErrors){.arena = arena}};

    /* The host program's locale must not turn the point in a float literal into a comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), hosts = uselocale(plain);
    bool succeeded = run_with_memory(session, &(Performance){&context, action, &request});

    uselocale(hosts);
    if (plain)
        freelocale(plain);
    return succeeded ? ONNXC_OK : ONNXC_FAILED;
}

onnxc_status perform(onnxc_session *session, Action action, Request request)
{
    Arena arena = {0};
    onnxc_status status = perform_in(&arena, session, action, request);

    arena_free(&arena);
    return status;
}
