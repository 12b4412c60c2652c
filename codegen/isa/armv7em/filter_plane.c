/* Schedules the products of a depthwise filter for filter_plane.c.in.
 *
 * Taps a, b and c are held as the pairs (a, b) and (b, c). However an output's inputs fall across
 * the plane's words, it then takes two instructions: one for a pair, and one for the tap left. */
#include <stdlib.h>

#include "isa/armv7em/dsp.h"
#include "kernels/depthwise/plane.h"

enum {
    FIRST_PAIR = 3, /* registers */
    FIRST_INPUT = 5,
    FIRST_SUM = 7,
    MOST_GROUPS = 32,
    GROUPS_PER_STRING = 16, /* which then has the length that C99 allows */
    LDRD_REACH = 1020,
    WIDE_REACH = 4095,
};

typedef struct {
    int64_t first_tap, taps;
    int64_t offset; /* in the plane, from the window's start */
} TapGroup;

/* A register that has moved `at` bytes from where the tile found it. */
typedef struct {
    const char *name;
    int64_t at;
} Pointer;

typedef struct {
    const Plane *plane;
    Text *out;
    int64_t outputs, started; /* the sums below `started` have had their first product */
    Pointer inputs;
} Tile;

static bool has_dsp_filter(const Plane *plane)
{
    const Sweep *s = &plane->sweep;

    return is_fixed(s->rows.outputs) && is_fixed(s->columns.outputs) &&
           max64(s->rows.outputs.constant, s->columns.outputs.constant) <= UINT16_MAX &&
           tap_groups(s) <= MOST_GROUPS;
}

static TapGroup tap_group(const Plane *plane, int64_t index)
{
    const Sweep *s = &plane->sweep;
    int64_t width = group_width(s), per_row = ceil_div(s->columns.size, width);
    int64_t row = index / per_row, column = index % per_row * width;

    return (TapGroup){row * s->columns.size + column, min64(width, s->columns.size - column),
                      row * s->rows.dilation * plane->pitch + column * s->columns.dilation};
}

/* `spare` is a register that it may use. */
static void move_pointer(Text *out, Pointer *p, int64_t to, int spare)
{
    int64_t distance = llabs(to - p->at);
    const char *operation = to < p->at ? "sub" : "add";

    if (distance > WIDE_REACH) {
        text_line(out, "movw r%d, #%" PRId64, spare, distance & UINT16_MAX);
        if (distance > UINT16_MAX)
            text_line(out, "movt r%d, #%" PRId64, spare, distance >> 16);
        text_line(out, "%s %s, %s, r%d", operation, p->name, p->name, spare);
    } else if (distance) {
        text_line(out, "%sw %s, %s, #%" PRId64, operation, p->name, p->name, distance);
    }
    p->at = to;
}

/* Moves the pointer if an offset can't reach the byte. */
static const char *address_of(Text *out, Pointer *p, int64_t byte, int64_t reach, int spare)
{
    if (byte < p->at || byte - p->at > reach)
        move_pointer(out, p, byte, spare);
    return format(out->arena, "[%s, #%" PRId64 "]", p->name, byte - p->at);
}

/* The tap of an output that meets the low half of a word; from -1 to taps - 1 if any meets it. */
static int64_t tap_at(const Tile *t, TapGroup group, int64_t output, int64_t word)
{
    return 2 * word - group.offset - output * t->plane->sweep.columns.stride;
}

static bool meets(const Tile *t, TapGroup group, int64_t output, int64_t word)
{
    return tap_at(t, group, output, word) >= -1 && tap_at(t, group, output, word) < group.taps;
}

static bool is_read(const Tile *t, TapGroup group, int64_t word)
{
    for (int64_t output = 0; output < t->outputs; output++)
        if (meets(t, group, output, word))
            return true;
    return false;
}

/* The last sum holds the bias until it starts itself, which is after all the others. */
static void multiply_word(Tile *t, TapGroup group, int64_t word, int input)
{
    for (int64_t output = 0; output < t->outputs; output++) {
        int64_t tap = tap_at(t, group, output, word);
        if (!meets(t, group, output, word))
            continue;

        bool is_pair = tap >= 0 && tap < group.taps - 1;
        const char *instruction = is_pair   ? "smlad"
                                  : tap < 0 ? "smlatb"
                                  : tap     ? "smlabt"
                                            : "smlabb";
        text_line(t->out, "%s r%" PRId64 ", r%d, r%d, r%" PRId64, instruction, FIRST_SUM + output,
                  input, FIRST_PAIR + (tap > !is_pair),
                  FIRST_SUM + (output < t->started ? output : t->outputs - 1));
        t->started = max64(t->started, output + 1);
    }
}

static void multiply_group(Tile *t, int64_t index)
{
    TapGroup group = tap_group(t->plane, index);
    int64_t end = group.offset + (t->outputs - 1) * t->plane->sweep.columns.stride + group.taps;

    text_add(t->out, "\n");
    if (group.taps == 3)
        text_line(t->out, "ldrd r3, r4, [sp, #%" PRId64 "]", 8 * index);
    else
        text_line(t->out, "ldr r3, [sp, #%" PRId64 "]", 8 * index);
    for (int64_t word = group.offset / 2; 2 * word < end; word++) {
        if (!is_read(t, group, word))
            continue;

        bool takes_two = is_read(t, group, word + 1);
        const char *address = address_of(t->out, &t->inputs, 4 * word, LDRD_REACH, FIRST_INPUT);
        text_line(t->out, "%s, %s", takes_two ? "ldrd r5, r6" : "ldr r5", address);
        multiply_word(t, group, word, FIRST_INPUT);
        if (takes_two)
            multiply_word(t, group, ++word, FIRST_INPUT + 1);
    }
}

/* %call products(outputs, inputs to move on by) */
static void products(void *data, Text *out, const char *const *arguments)
{
    Tile tile = {data, out, strtoll(arguments[0], NULL, 10), .inputs = {"r0", 0}};

    for (int64_t index = 0; tile.outputs && index < tap_groups(&tile.plane->sweep); index++)
        multiply_group(&tile, index);
    move_pointer(out, &tile.inputs, 2 * strtoll(arguments[1], NULL, 10), FIRST_INPUT);
}

/* %call stores(outputs, elements to move on by) */
static void stores(void *data, Text *out, const char *const *arguments)
{
    const Plane *plane = data;
    int64_t bytes = type_bytes(plane->sweep.output_type, 1);
    Pointer y = {"r2", 0};

    for (int64_t output = 0; output < strtoll(arguments[0], NULL, 10); output++) {
        int64_t byte = output * plane->y_column_step.constant * bytes;
        const char *address = address_of(out, &y, byte, WIDE_REACH, FIRST_INPUT);
        text_line(out, "%s r%" PRId64 ", %s", bytes == 1 ? "strb" : "strh", FIRST_SUM + output,
                  address);
    }
    move_pointer(out, &y, bytes * strtoll(arguments[1], NULL, 10), FIRST_INPUT);
}

/* %call push_pairs() leaves group i's two pairs at sp + 8 * i. */
static void push_pairs(void *data, Text *out, const char *const *arguments)
{
    const Plane *plane = data;
    int64_t bytes = type_bytes(channel_weight_type(&plane->layer), 1);

    (void)arguments;
    for (int64_t index = tap_groups(&plane->sweep) - 1; index >= 0; index--) {
        TapGroup group = tap_group(plane, index);
        if (index && index % GROUPS_PER_STRING == 0)
            text_add(out, "\n");
        for (int64_t i = 0; i < group.taps; i++)
            text_line(out, "%s r%" PRId64 ", [r1, #%" PRId64 "]", bytes == 1 ? "ldrsb" : "ldrsh",
                      4 + i, (group.first_tap + i) * bytes);
        for (int i = 4; i < 3 + group.taps; i++)
            text_line(out, "pkhbt r%d, r%d, r%d, lsl #16", i, i, i + 1);
        text_line(out, "push {r4, r5}");
    }
}

const char *write_dsp_filter(Kernel *k, const Plane *plane)
{
    int64_t outputs = plane->sweep.columns.outputs.constant, tiles = outputs / plane->outputs;

    if (!has_dsp_filter(plane))
        return NULL;
    set_up_dsp_rounding(k);
    kernel_int(k, "TILE", plane->outputs);
    kernel_int(k, "OUTPUTS", 1); /* for the twin */
    kernel_int(k, "HAS_REST", false);
    kernel_int(k, "GROUPS", tap_groups(&plane->sweep));
    kernel_int(k, "LOOPED_TILES", tiles > 1 ? tiles : 0);
    kernel_int(k, "DONE", outputs > plane->outputs ? tiles * plane->outputs : 0);
    kernel_int(k, "DEFERS_REST", defers_rest(k->plan, plane));
    kernel_callback(k, "push_pairs", push_pairs, (void *)plane);
    kernel_callback(k, "products", products, (void *)plane);
    kernel_callback(k, "stores", stores, (void *)plane);
    return kernel_helper(k, "filter_plane", "isa/armv7em/filter_plane.c.in");
}
