#include "jit/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

extern char **environ;

Child prepare_child(Context *context)
{
    Child child = {0};

    if (pipe(child.lifeline))
        fail(context, "can't start a process: %s", strerror(errno));
    fcntl(child.lifeline[0], F_SETFD, FD_CLOEXEC);
    return child;
}

/* Tools get a moment to remove their own temporary files. */
static void stop(const Child *child, int patience_left)
{
    kill(child->leads_group ? -child->id : child->id, patience_left > 0 ? SIGTERM : SIGKILL);
}

int wait_for(Context *context, const Child *child)
{
    enum { POLL_MILLISECONDS = 20, PATIENCE_POLLS = 25 };
    struct pollfd end = {child->lifeline[0], POLLIN, 0};
    int status = -1, patience = PATIENCE_POLLS;

    close(child->lifeline[1]);
    for (int options = WNOHANG; child->id > 0;) {
        pid_t ended = waitpid(child->id, &status, options);
        if (ended > 0 || (ended < 0 && errno != EINTR))
            break;
        if (is_interrupted())
            stop(child, patience--);
        options = poll(&end, 1, POLL_MILLISECONDS) > 0 ? 0 : WNOHANG;
    }
    close(child->lifeline[0]);
    if (child->id > 0 && child->leads_group && is_interrupted())
        stop(child, 0); /* whatever it has started */
    fail_if_interrupted(context);
    return status;
}

/* In a group of its own, so that stopping it stops what it starts. Returns an errno. */
static int spawn(Child *child, char *const *arguments, const char *log)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);

    int error = posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
    if (!error)
        error =
            posix_spawn_file_actions_addopen(&actions, 1, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, 1, 2);
    if (!error)
        error = posix_spawnp(&child->id, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    child->id = error ? 0 : child->id;
    child->leads_group = true;
    return error;
}

void run_tool(Context *context, Command command, const char *folder)
{
    const char *log = path_join(context->arena, folder, "log");
    const char *name = quoted(context->arena, command.items[0]);

    list_add(context->arena, &command, NULL);

    Child child = prepare_child(context);
    int error = spawn(&child, (char *const *)command.items, log);
    int status = wait_for(context, &child);
    if (error)
        fail(context, "can't run %s: %s\nhelp: install it, or name another", name, strerror(error));
    if (status)
        fail(context, "%s failed:\n%.2000s", name, (const char *)read_file(context, log).data);
}

bool is_on_path(Arena *arena, const char *program)
{
    const char *folders = getenv("PATH");

    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        if (!access(format(arena, "%.*s/%s", (int)length, folders, program), X_OK))
            return true;
    }
    return false;
}
