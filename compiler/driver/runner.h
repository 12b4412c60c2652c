/* A program that is ready to run where the options ask: in libtcc, a library, or on a board. */
#ifndef DRIVER_RUNNER_H
#define DRIVER_RUNNER_H

#include "driver/pipeline.h"
#include "jit/board.h"

typedef struct {
    const Program *program;
    Exchange exchange;
    Entry entry;        /* on this machine */
    Firmware *firmware; /* or on a board */
    bool is_tied_to_samples;
    bool runs_often; /* in one thread: each run is cheap to start, and shows no progress */
    bool continues_stream, keeps_every_hop; /* see feed_signal */
    int64_t hops_fed;
    int64_t most_instructions, most_stack_bytes; /* over its runs on a board */
    bool may_note_speed; /* once, and not for bench, which has a note of its own */
} Runner;

/* What builds for this machine; NULL for libtcc, which has no headers for --link's sources. */
const char *host_compiler(const Options *options);
/* Compiles for these inputs, and loads the result. */
Runner prepare_runner(Context *context, const Model *model, const InputFacts *facts, Timing timing);
Runner load_runner(Context *context, const Program *program, Timing timing);
/* Runs on what the exchange holds, and fails unless the model succeeds. */
void run_exchange(Context *context, Runner *runner);
void run_series(Context *context, Runner *runner, const Series *series);
void require_success(Context *context, int status);
/* A line that says so, if portable twins stand in for the target's kernels; otherwise empty. */
const char *twins_used(Context *context, const Runner *runner);
/* A line on what the runs so far took on the board; empty if there is no board. */
const char *board_figures(Context *context, const Runner *runner);

#endif
