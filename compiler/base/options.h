/* What the user asked for. driver/options.c fills it in, and documents each option. */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include "base/arena.h"

typedef enum { GOAL_SPEED, GOAL_RAM, GOAL_FLASH } Goal;

typedef struct {
    const char *name;
    int64_t low, high;
    bool is_range; /* left to run time */
} DimOption;

typedef struct {
    const char *input;
    LIST(int64_t) sizes;
} ShapeOption;

typedef struct {
    const char *name; /* NULL where it is matched by position */
    const char *path;
} FileOption;

/* An option's value of the form LEFT=RIGHT. */
typedef struct {
    const char *left, *right;
} PairOption;

typedef LIST(PairOption) PairOptions;

typedef enum { WEIGHTS_INLINE, WEIGHTS_IN_C, WEIGHTS_IN_BINARY } WeightsFile;

/* Where the weights and the arena go. All zero is the default. */
typedef struct {
    WeightsFile weights_file;
    const char *weights_section, *arena_section;
    int64_t alignment;
    bool no_static_arena;
} Placement;

typedef LIST(double) NumberOptions;
typedef LIST(const char *) TextOptions;

/* For the quantize command. All zero is the default. */
typedef struct {
    const char *weights, *input_type, *output_type;
    NumberOptions min_snr; /* one, if it is given */
    NumberOptions pixel_mean, pixel_std;
    TextOptions excluded;
} QuantizeOptions;

typedef struct Options {
    const char *name, *target, *dump_ir, *cc, *store_weights;
    Goal goal;
    LIST(DimOption) dims;
    LIST(ShapeOption) shapes;
    LIST(FileOption) constants, inputs;
    int64_t max_string, max_sequence, max_iterations, max_size, threads; /* 0 where not given */
    bool io_in_arena, strict, allow_outside_data, keeps_dead_channels;

    bool keeps_capacities; /* for verify: no default capacity grows to fit a sample */

    int64_t max_ram, max_flash; /* in bytes; 0 where not given */
    Placement placement;
    PairOptions states;           /* input, output */
    PairOptions custom_operators; /* operator or node, C function */
    LIST(const char *) linked_sources, kept_inputs;
    TextOptions data; /* each is [NAME=]DATA */
    const char *labels;
    QuantizeOptions quantize;
    const char *board, *html, *testbench, *out_format;
    bool json, per_layer;
} Options;

#endif
