/* Running generated C on this machine. Whatever is loaded lasts as long as the arena. */
#ifndef JIT_JIT_H
#define JIT_JIT_H

#include "program/program.h"

/* See uniform_entry. */
typedef int (*Entry)(void **buffers, int32_t *dims);

/* All that goes into a call of an Entry and comes out of it, in one block of shared memory. */
typedef struct {
    char *memory;
    size_t bytes;
    size_t stream_offset; /* of its last part, where a stream's state waits between runs */
    struct Outcome {
        int32_t status;
        uint32_t stack_bytes, has_faulted, fault_cause;
    } * outcome;     /* on a board; harness.c.in declares the same */
    uint64_t *ticks; /* see Meter; on this machine they are nanoseconds */
    int32_t *dims;
    void **buffers;
    int buffer_count;
} Exchange;

/* Calls in one process, each of which finds the static state that the last one left. */
typedef struct {
    int64_t count;
    /* These fill the exchange before a call, and read it afterwards, perhaps in a child process. */
    void (*load)(void *data, int64_t call), (*store)(void *data, int64_t call);
    void *data;
} Series;

Exchange new_exchange(Context *context, const Program *program);
uint64_t nanoseconds(void);

/* Needs no file: no headers, and no libtcc1.a. */
Entry load_with_tcc(Context *context, const Program *program);
Entry load_timed_with_tcc(Context *context, const Program *program, Timing timing);
/* `command` is a compiler and any flags, with spaces between. It also gets --link's sources. */
Entry load_with_compiler(Context *context, const Program *program, const char *command,
                         Timing timing);

/* Zeroed memory that call_isolated can hand results back in. */
void *shared_memory(Context *context, size_t bytes);
/* Calls `entry` in a child process, so that a fault is a message. Returns its status. */
int call_isolated(Context *context, Entry entry, void **buffers, int32_t *dims);
/* The same for a series of calls. It stops at the first that fails. */
int call_series_isolated(Context *context, Entry entry, const Exchange *x, const Series *series);
/* The same for code that starts no threads. The child borrows our memory, since a fork
 * takes time in proportion to it, and a large model is folded in thousands of calls. */
int call_lightly_isolated(Context *context, Entry entry, void **buffers, int32_t *dims);

#endif
