/* What the user asked for. driver/options.c fills it in, and documents each option. */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include "base/text.h"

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

typedef struct {
    const char *input;
    int64_t axis, hop;
} StreamOption;

typedef enum { WEIGHTS_INLINE, WEIGHTS_IN_C, WEIGHTS_IN_BINARY } WeightsFile;

/* A bank of RAM for part of the arena. */
typedef struct {
    const char *name, *section;
    int64_t bytes;
} BankOption;

typedef LIST(BankOption) BankOptions;

/* Where the weights and the arena go. All zero is the default. */
typedef struct {
    WeightsFile weights_file;
    const char *weights_section, *arena_section;
    BankOptions banks; /* the fastest first */
    int64_t alignment;
    bool no_static_arena;
} Placement;

typedef LIST(double) NumberOptions;
typedef Words TextOptions;

/* For the quantize command. All zero is the default. */
typedef struct {
    const char *weights, *input_type, *output_type;
    NumberOptions min_snr; /* one, if it is given */
    NumberOptions pixel_mean, pixel_std;
    TextOptions excluded;
} QuantizeOptions;

/* How data files become inputs. Each is 0 or NULL where it is not given. */
typedef struct {
    NumberOptions means, stds;
    const char *fit, *layout, *channels, *first_row;
    int64_t sample_rate;
    bool has_decimal_comma;
} ReadingOptions;

typedef struct Options {
    const char *name, *target, *dump_ir, *cc, *store_weights, *compute;
    const char *as_given; /* as on a command line; NULL if there are none */
    Goal goal;
    LIST(DimOption) dims;
    LIST(ShapeOption) shapes;
    LIST(FileOption) constants;
    int64_t max_string, max_sequence, max_iterations, max_size, threads; /* 0 where not given */
    bool io_in_arena, strict, allow_outside_data, keeps_dead_channels;

    bool keeps_capacities; /* for verify: no default capacity grows to fit a sample */

    int64_t max_ram, max_flash; /* in bytes; 0 where not given */
    int64_t wait_states;
    bool has_wait_states; /* or else the target says how many */
    Placement placement;
    PairOptions states; /* input, output */
    LIST(StreamOption) streams;
    PairOptions custom_operators; /* operator or node, C function */
    LIST(const char *) linked_sources, kept_inputs;
    TextOptions outputs;
    TextOptions inputs, data; /* each is [NAME=]PATH */
    ReadingOptions reading;
    const char *labels, *classes, *against;
    NumberOptions threshold; /* one, if it is given */
    int64_t most_samples;
    QuantizeOptions quantize;
    const char *board, *html, *testbench, *out_format;
    int64_t clock_hertz; /* 0 where not given */
    bool json, per_layer;
} Options;

#endif
