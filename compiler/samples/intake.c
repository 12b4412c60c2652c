/* An input's shape, and the arrays that suit it. */
#include "samples/intake.h"

#include <inttypes.h>

static int64_t declared_size(const Options *options, OnnxDim declared)
{
    for (int i = 0; declared.name && i < options->dims.count; i++)
        if (streq(options->dims.items[i].name, declared.name) && !options->dims.items[i].is_range)
            return options->dims.items[i].high;
    return max64(declared.size, OPEN);
}

Intake new_intake(Context *context, const Model *model, const OnnxValue *input)
{
    const Options *options = context->options;
    Intake intake = {input, input->declaration->rank, .coding = find_coding(model, input),
                     .is_first = input == model->graph->inputs.items[0]};

    for (int axis = 0; axis < intake.rank; axis++)
        intake.sizes[axis] = declared_size(options, input->declaration->dims[axis]);
    for (int i = 0; i < options->shapes.count; i++) {
        const ShapeOption *shape = &options->shapes.items[i];
        if (!streq(shape->input, input->name) || shape->sizes.count > MAX_RANK)
            continue;
        intake.rank = shape->sizes.count;
        for (int axis = 0; axis < intake.rank; axis++)
            intake.sizes[axis] = shape->sizes.items[axis];
    }
    for (int i = 0; i < options->streams.count; i++) {
        int64_t axis = options->streams.items[i].axis;
        axis += axis < 0 ? intake.rank : 0;
        if (!streq(options->streams.items[i].input, input->name) || axis < 0 || axis >= intake.rank)
            continue;
        intake.window = intake.sizes[axis];
        intake.sizes[axis] = OPEN;
    }
    return intake;
}

const char *describe_intake(Arena *arena, const Intake *intake)
{
    const char *name = quoted(arena, intake->input->name);
    Text sizes = new_text(arena);

    for (int axis = 0; axis < intake->rank; axis++)
        text_join(&sizes, ", ",
                  intake->sizes[axis] == OPEN ? "?"
                                              : format(arena, "%" PRId64, intake->sizes[axis]));
    return intake->rank < 0
               ? format(arena, "input %s has no shape", name)
               : format(arena, "input %s has the shape [%s]", name, text_string(&sizes));
}

static bool suits(const Intake *intake, Shape shape)
{
    for (int axis = 0; axis < intake->rank && shape.rank == intake->rank; axis++)
        if (intake->sizes[axis] != OPEN && !dim_is(shape.dims[axis], intake->sizes[axis]))
            return false;
    return intake->rank < 0 || shape.rank == intake->rank;
}

static Shape without_ones(Shape shape)
{
    for (int axis = shape.rank - 1; axis >= 0; axis--)
        if (dim_is(shape.dims[axis], 1))
            shape = remove_dim(shape, axis);
    return shape;
}

/* Puts the sizes on the input's axes in order, passing over those of size 1 and an open batch. */
static bool spread_sizes(const Intake *intake, Shape given, Shape *shape)
{
    Shape spread = {.rank = intake->rank};
    int next = 0;

    for (int axis = 0; axis < intake->rank; axis++) {
        bool is_one = intake->sizes[axis] == 1 || (axis == 0 && intake->sizes[0] == OPEN);
        spread.dims[axis] = is_one || next == given.rank ? dim(1) : given.dims[next++];
    }
    if (next < given.rank || !suits(intake, spread))
        return false;
    *shape = spread;
    return true;
}

static int open_axes(const Intake *intake)
{
    int count = 0;

    for (int axis = 1; axis < intake->rank; axis++)
        count += intake->sizes[axis] == OPEN;
    return count;
}

bool fit_shape(Context *context, const Intake *intake, Shape *shape)
{
    if (suits(intake, *shape))
        return true;
    if (shape->rank + 1 == intake->rank && suits(intake, insert_dim(context, *shape, 0, dim(1)))) {
        *shape = insert_dim(context, *shape, 0, dim(1));
        return true;
    }

    /* An open axis must have a size of its own in the data. */
    Shape given = without_ones(*shape), spread;
    if (!spread_sizes(intake, given, &spread))
        return false;
    for (int axis = 1; axis < intake->rank; axis++)
        if (intake->sizes[axis] == OPEN && dim_is(spread.dims[axis], 1))
            return false;
    *shape = spread;
    return true;
}

bool fit_table_shape(Context *context, const Intake *intake, Shape *shape)
{
    Shape whole = {.rank = intake->rank}, line = without_ones(*shape);

    if (fit_shape(context, intake, shape))
        return true;
    if (line.rank > 1 || open_axes(intake))
        return false;
    if (suits(intake, line)) {
        *shape = line;
        return true;
    }
    for (int axis = 0; axis < intake->rank; axis++)
        whole.dims[axis] = dim(intake->sizes[axis] == OPEN ? 1 : intake->sizes[axis]);
    if (most_elements(whole) != most_elements(line))
        return false;
    *shape = whole;
    return true;
}
