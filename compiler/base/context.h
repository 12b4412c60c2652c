/* What one call into the library carries everywhere: memory, options, and where messages go. */
#ifndef BASE_CONTEXT_H
#define BASE_CONTEXT_H

#include "base/options.h"
#include "base/table.h"
#include "base/text.h"

typedef enum {
    SEVERITY_NOTE,
    SEVERITY_WARNING,
    SEVERITY_ERROR,
    SEVERITY_OUTPUT,
    SEVERITY_PROGRESS,
} Severity;

/* The ONNX node that something came from, for messages and comments. */
typedef struct {
    int index; /* in its graph or function */
    const char *name, *op_type;
    int opset;
    const char *within; /* the function call or subgraph that holds it, or NULL */
} Origin;

/* The files that a call has read or written; see file.c. */
typedef struct {
    Arena *arena; /* lasts for the whole call */
    Table roles;
} KnownFiles;

/* An error that several nodes of one operator may have. */
typedef struct {
    const char *first, *last; /* the nodes, described */
    int repeats;
} NodeError;

typedef struct {
    Arena *arena; /* lasts for the whole call */
    Table by_text;
    LIST(NodeError *) all;
} NodeErrors;

typedef struct {
    Arena *arena;
    const Options *options;
    const char *file;     /* what messages are about, or NULL */
    const Origin *origin; /* the node being worked on, or NULL */
    int errors;
    bool is_quiet;   /* drops notes and warnings, while work is done over again */
    jmp_buf *escape; /* where `fail` goes */
    void (*deliver)(void *listener, Severity severity, const char *message);
    void *listener;
    KnownFiles *files;
    NodeErrors *node_errors; /* NULL to show every repeat */
} Context;

/* Later lines of a message are indented under the first; start the last with "help: ". */
void report(Context *context, Severity severity, const char *format, ...) PRINTF_LIKE(3);
/* Says how often each error came again, since only its first node was shown. */
void report_repeats(Context *context);
/* Hands over text that the user asked for, such as a listing, just as it is. */
void show(Context *context, const char *text);
/* Whether --dump-ir names this stage or pass. */
bool dumps_after(const Context *context, const char *step);
/* Says in a few words what is under way, before a step that may take long. */
void show_progress(Context *context, const char *text);
/* Reports an error and leaves the innermost `attempt`. */
_Noreturn void fail(Context *context, const char *format, ...) PRINTF_LIKE(2);
/* Leaves the innermost `attempt`, for a cause that has been reported. */
_Noreturn void give_up(Context *context);
/* Calls work(data), and returns false if it failed. */
bool attempt(Context *context, void (*work)(void *), void *data);

/* As in: node 3 "conv1" (Conv, opset 17) */
const char *describe_origin(Arena *arena, const Origin *origin);

/* A broken invariant is our fault, not the model's; it is still reported and not a crash. */
#define ASSERT(context, condition)                                              \
    ((condition) ? (void)0                                                      \
                 : fail(context,                                                \
                        "internal error in %s: %s does not hold\nhelp: please " \
                        "report this, with the model if you can",               \
                        __func__, #condition))

#endif
