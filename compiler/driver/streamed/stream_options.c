#include "driver/streamed/stream_options.h"

#include <inttypes.h>
#include <string.h>

#include "driver/options/settings.h"
#include "samples/matching.h"

/* What the * of the pattern stands for in `name`, or NULL. */
static const char *match_star(Arena *arena, const char *pattern, const char *name)
{
    const char *star = strchr(pattern, '*');
    size_t before = (size_t)(star - pattern), after = strlen(star + 1), length = strlen(name);

    if (length < before + after || strncmp(name, pattern, before) != 0 ||
        !ends_with(name, star + 1))
        return NULL;
    return copy_string(arena, name + before, length - before - after);
}

static void add_matches(Context *context, const OnnxValues *inputs, PairOption pattern,
                        PairOptions *pairs)
{
    Arena *arena = context->arena;
    const char *star = strchr(pattern.right, '*');
    int earlier = pairs->count;

    for (int i = 0; i < inputs->count; i++) {
        const char *name = inputs->items[i]->name, *middle = match_star(arena, pattern.left, name);
        if (middle)
            list_add(arena, pairs,
                     ((PairOption){name, format(arena, "%.*s%s%s", (int)(star - pattern.right),
                                                pattern.right, middle, star + 1)}));
    }
    if (pairs->count == earlier)
        fail(context, "--state's pattern %s matches no input\nhelp: the inputs are: %s",
             quoted(arena, pattern.left), input_names(arena, inputs));
}

void expand_state_patterns(Context *context, const Model *model)
{
    const PairOptions *given = &context->options->states;
    PairOptions pairs = {0};

    for (int i = 0; i < given->count; i++) {
        if (strchr(given->items[i].left, '*') && strchr(given->items[i].right, '*'))
            add_matches(context, &model->graph->inputs, given->items[i], &pairs);
        else
            list_add(context->arena, &pairs, given->items[i]);
    }
    if (pairs.count)
        own_options(context)->states = pairs;
}

/* The signal should be longer than any layer's window, and whole in any usual stride. */
int64_t endless_hops(const Options *options)
{
    enum { ROUND_HOPS = 256, FEWEST_FRAMES = 8192 };
    int64_t shortest = FEWEST_FRAMES;

    for (int i = 0; i < options->streams.count; i++)
        shortest = min64(shortest, options->streams.items[i].hop);
    return round_up(ceil_div(FEWEST_FRAMES, shortest), ROUND_HOPS);
}

static int find_input(Context *context, const Model *model, const InputFacts *facts,
                      const StreamOption *option)
{
    const OnnxValues *inputs = &model->graph->inputs;

    for (int i = 0; i < inputs->count; i++)
        if (streq(inputs->items[i]->name, option->input) && !facts[i].constant &&
            inputs->items[i]->type.holder == HOLDS_TENSOR)
            return i;
    fail(context, "--stream names %s, which is not an input tensor\nhelp: the inputs are: %s",
         quoted(context->arena, option->input), input_names(context->arena, inputs));
}

static int find_axis(Context *context, const StreamOption *option, int rank)
{
    if (option->axis < -rank || option->axis >= rank)
        fail(context,
             "--stream names axis %" PRId64 ", but input %s has %d axes\n"
             "help: they count from 0; `onnxc info` shows the shape, and --shape gives one",
             option->axis, quoted(context->arena, option->input), rank < 0 ? 0 : rank);
    return (int)(option->axis < 0 ? option->axis + rank : option->axis);
}

static const char *axis_name(Arena *arena, const OnnxValue *input, int axis)
{
    const char *name = input->declaration->dims[axis].name;

    return name ? name : format(arena, "%s_dim%d", input->name, axis);
}

static bool has_shape_option(const Options *options, const OnnxValue *input)
{
    for (int i = 0; i < options->shapes.count; i++)
        if (streq(options->shapes.items[i].input, input->name))
            return true;
    return false;
}

static bool has_length(Context *context, const Options *options, const OnnxValue *input, int axis)
{
    bool is_fixed_by_option = false;

    for (int i = 0; i < options->dims.count; i++)
        if (streq(options->dims.items[i].name, axis_name(context->arena, input, axis)))
            is_fixed_by_option = !options->dims.items[i].is_range;
    return is_fixed_by_option || input->declaration->dims[axis].size >= 0;
}

static void fix_axis(Context *context, Options *options, const OnnxValue *input, int axis,
                     int64_t size)
{
    DimOption option = {axis_name(context->arena, input, axis), size, size, false};

    list_add(context->arena, &options->dims, option);
}

/* A sample's length in time says nothing of the model's, but its other axes do. */
static StreamKind size_input(Context *context, Options *options, const StreamOption *option,
                             const OnnxValue *input, const Datum *sample, int64_t hops)
{
    const Options *given = context->options;
    int rank = input->declaration->rank;

    if (has_shape_option(given, input))
        return STREAM_WINDOW;

    int time = find_axis(context, option, rank);
    Shape shape = sample ? sample->tensors.items[0]->shape : (Shape){0};
    for (int axis = 0; axis < rank && shape.rank == rank; axis++)
        if (axis != time && !has_length(context, given, input, axis))
            fix_axis(context, options, input, axis, shape.dims[axis].constant);
    if (has_length(context, given, input, time))
        return STREAM_WINDOW;
    fix_axis(context, options, input, time, hops * option->hop);
    return STREAM_ENDLESS;
}

static void mark_port(Interface *interface, const StreamOption *option, int64_t hops)
{
    Context *context = interface->graph->module->context;
    const char *name = quoted(context->arena, option->input);
    int i = 0;

    while (!streq(interface->inputs.items[i].name, option->input))
        i++;

    const Value *v = interface->graph->inputs.items[i];
    Port *port = &interface->inputs.items[i];
    if (port->hop)
        fail(context, "--stream names input %s twice\nhelp: give one axis for each input", name);
    port->time_axis = find_axis(context, option, v->shape.rank);
    port->hop = option->hop;
    if (!shape_is_fixed(v->shape) || !most_elements(v->shape) || is_string(v->type) ||
        is_packed(v->type))
        fail(context,
             "input %s is %s, which can't be streamed\n"
             "help: it needs numbers of a byte or more, and fixed sizes, as in --dim NAME=1",
             name, type_text(context->arena, v->type, v->shape));
    if (interface->stream_kind == STREAM_ENDLESS &&
        !dim_is(v->shape.dims[port->time_axis], hops * option->hop))
        fail(context,
             "input %s shares its axis with an input that has another hop\n"
             "help: give them the same hop",
             name);
}

static bool is_streamed(const Options *options, const OnnxValue *input)
{
    for (int i = 0; i < options->streams.count; i++)
        if (streq(options->streams.items[i].input, input->name))
            return true;
    return false;
}

/* An input that shares an endless axis is endless too. */
static void require_streamed(Context *context, const Model *model, const char *time)
{
    for (int i = 0; i < model->graph->inputs.count; i++) {
        const OnnxValue *input = model->graph->inputs.items[i];
        for (int axis = 0; axis < input->declaration->rank; axis++)
            if (input->declaration->dims[axis].size < 0 && !is_streamed(context->options, input) &&
                streq(axis_name(context->arena, input, axis), time))
                fail(context,
                     "axis %d of input %s is the endless %s too\nhelp: give it a --stream as well",
                     axis, quoted(context->arena, input->name), quoted(context->arena, time));
    }
}

Interface decompose_streamed(Module *m, const Model *model, const InputFacts *facts, int64_t hops,
                             bool *is_tied_to_samples)
{
    Context *context = m->context;
    const Options *given = context->options;
    Options options = *given;
    InputFacts *unsampled =
        arena_copy(m->arena, facts, (size_t)model->graph->inputs.count, sizeof *facts);
    StreamKind kind = STREAM_NOT;

    options.dims.items =
        arena_copy(m->arena, given->dims.items, (size_t)given->dims.count, sizeof(DimOption));
    options.dims.capacity = given->dims.count;
    for (int i = 0; i < given->streams.count; i++) {
        const StreamOption *option = &given->streams.items[i];
        int at = find_input(context, model, facts, option);
        StreamKind own = size_input(context, &options, option, model->graph->inputs.items[at],
                                    facts[at].sample, hops);
        if (kind && own != kind)
            fail(context, "--stream has both an axis of fixed length and an open one\n"
                          "help: give the open one a length with --dim");
        if (own == STREAM_ENDLESS)
            require_streamed(context, model, options.dims.items[options.dims.count - 1].name);
        kind = own;
        unsampled[at].sample = NULL;
    }
    context->options = arena_copy(m->arena, &options, 1, sizeof options);

    Interface interface = decompose_model(m, model, unsampled, is_tied_to_samples);
    context->options = given;
    interface.stream_kind = kind;
    for (int i = 0; i < given->streams.count; i++)
        mark_port(&interface, &given->streams.items[i], hops);
    return interface;
}
