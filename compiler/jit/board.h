/* Running generated C on a microcontroller that QEMU emulates. */
#ifndef JIT_BOARD_H
#define JIT_BOARD_H

#include "jit/jit.h"
#include "jit/process.h"

typedef struct {
    const char *compiler, *flags, *link_flags, *packages;
    const char *clang_flags; /* in place of `flags` */
    const char *emulator, *emulator_flags, *emulator_package;
} Toolchain;

typedef struct {
    const char *name, *target;
    const Toolchain *toolchain;
    const char *cpu_flags, *machine_flags;
    int64_t memory, memory_bytes; /* one region, which holds everything */
    int64_t counters, tick_ns;    /* Arm: the address of the board's counters, and their period */
} Board;

/* The board as set up for `target`, or else for its own. NULL if there is no such board. */
const Board *find_board(const char *name, const Target *target);
const char *board_names(Arena *arena);

/* What a model adds to an image, with all that it takes from the C library. */
typedef struct {
    int64_t flash_bytes, ram_bytes;
} ImageShare;

typedef struct {
    const Board *board;
    const Program *program;
    Timing timing;
    const char *folder;
    const char *headers; /* the folder of the C library's */
    Command objects;     /* the entry's, the model's, and those of --link */
    const char *image;   /* set by link_firmware */
} Firmware;

/* Cross-compiles for the board of the options. */
Firmware *build_firmware(Context *context, const Program *program, Timing timing);
ImageShare measure_share(Context *context, const Firmware *f);
/* Adds a harness for this exchange, after which it can run. */
void link_firmware(Context *context, Firmware *f, const Exchange *x);
/* Returns the model's status. Ticks are instructions. */
int run_firmware(Context *context, const Firmware *f, const Exchange *x);
/* The same for a series of calls. It stops at the first that fails. */
int run_firmware_series(Context *context, const Firmware *f, const Exchange *x,
                        const Series *series);

#endif
