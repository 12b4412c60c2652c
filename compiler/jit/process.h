/* Running other programs. No shell is involved. */
#ifndef JIT_PROCESS_H
#define JIT_PROCESS_H

#include <sys/types.h>

#include "base/context.h"

typedef Words Command;

bool is_on_path(Arena *arena, const char *program);
/* Fails, with what the program printed, unless it succeeds. It prints to a file in `folder`. */
void run_tool(Context *context, Command command, const char *folder);

typedef struct {
    pid_t id;        /* not positive if it could not be started */
    int lifeline[2]; /* a pipe that closes when the child ends */
    bool leads_group;
} Child;

/* Call this just before starting a process, and wait_for just after, even if that failed. */
Child prepare_child(Context *context);
/* Returns waitpid's status. An interrupt stops the child, and then fails. */
int wait_for(Context *context, const Child *child);

#endif
