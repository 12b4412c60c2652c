#include "decompose/core/input_shapes.h"

#include <ctype.h>
#include <string.h>

#include "decompose/core/size_formula.h"

static const DimOption *dim_option(const Options *options, const char *name)
{
    for (int i = options->dims.count - 1; i >= 0; i--)
        if (streq(options->dims.items[i].name, name))
            return &options->dims.items[i];
    return NULL;
}

static const ShapeOption *shape_option(const Options *options, const char *input)
{
    for (int i = options->shapes.count - 1; i >= 0; i--)
        if (streq(options->shapes.items[i].input, input))
            return &options->shapes.items[i];
    return NULL;
}

/* An axis without a name is known as INPUT_dimAXIS. */
static const char *axis_name(Arena *arena, const OnnxValue *input, int axis)
{
    const Declaration *declared = input->declaration;

    if (axis < declared->rank && declared->dims[axis].name)
        return declared->dims[axis].name;
    return format(arena, "%s_dim%d", input->name, axis);
}

static Dim remember_size(Decomposer *d, const char *name, Dim size)
{
    table_set(d->m->arena, &d->symbols, name, arena_copy(d->m->arena, &size, 1, sizeof size));
    return size;
}

static Dim optional_size(Decomposer *d, const DimOption *option)
{
    const Dim *earlier = table_get(&d->symbols, option->name);

    if (earlier)
        return *earlier;
    if (!option->is_range)
        return remember_size(d, option->name, dim(option->low));

    Dim size = new_symbol(&d->m->dims, option->name, option->low, option->high);
    dim_symbol(size)->is_input = true;
    return remember_size(d, option->name, size);
}

/* A name that an exporter made up, such as unk__12 or s0, says no more than none. */
static bool may_be_batch(Arena *arena, const char *name)
{
    char *stem = format(arena, "%s", name ? name : "");
    size_t length = strlen(stem);

    for (size_t i = 0; i < length; i++)
        stem[i] = (char)tolower((unsigned char)stem[i]);
    if (streq(stem, "s")) /* without a number, it is a sequence's length */
        return false;
    while (length && strchr("0123456789_.-", stem[length - 1]))
        stem[--length] = '\0';
    return !length || strstr(stem, "batch") || is_one_of(stem, "n b bs bsz ? none unk s") ||
           ends_with(stem, "dynamicdimension") || ends_with(stem, "_dynamic_axes");
}

/* The first input tensor with an open axis of this name, or NULL. */
static const OnnxValue *input_with_axis(const Decomposer *d, const char *name, int *axis)
{
    const OnnxValues *inputs = &d->model->graph->inputs;

    for (int i = 0; i < inputs->count; i++) {
        const Declaration *declared = inputs->items[i]->declaration;
        for (*axis = 0; *axis < declared->rank; ++*axis) {
            OnnxDim own = declared->dims[*axis];
            if (own.size < 0 && own.name && streq(own.name, name) &&
                !holds_sequence(declared->type.holder))
                return inputs->items[i];
        }
    }
    return NULL;
}

/* Whether the terms are of other axes. Data gives its own size, unless --dim gives all of theirs.
 */
static bool follows_from(const Decomposer *d, const SizeTerms *terms, bool is_given)
{
    bool has_name = false;

    for (int i = 0, axis; i < terms->count; i++) {
        const char *name = terms->items[i].name;
        if (name && (!input_with_axis(d, name, &axis) ||
                     (is_given && !dim_option(d->m->context->options, name))))
            return false;
        has_name |= name != NULL;
    }
    return has_name;
}

static Dim open_size(Decomposer *d, const OnnxValue *input, int axis, int64_t given);

/* The size that --shape or data gives an axis, or -1. */
static int64_t given_size(const Decomposer *d, const OnnxValue *input, int axis)
{
    const ShapeOption *option = shape_option(d->m->context->options, input->name);
    const InputFacts *facts = d->facts;

    if (option)
        return axis < option->sizes.count ? option->sizes.items[axis] : -1;
    for (int i = 0; d->model->graph->inputs.items[i] != input; i++)
        facts++;

    const Datum *data = facts->constant ? facts->constant : facts->sample;
    if (!data || !data->tensors.count || axis >= data->tensors.items[0]->shape.rank)
        return -1;
    return data->tensors.items[0]->shape.dims[axis].constant;
}

static Dim formula_size(Decomposer *d, const char *formula, const SizeTerms *terms)
{
    Dim sum = dim(0);

    for (int i = 0, axis = 0; i < terms->count; i++) {
        SizeTerm term = terms->items[i];
        const OnnxValue *input = term.name ? input_with_axis(d, term.name, &axis) : NULL;
        Dim size = input ? open_size(d, input, axis, given_size(d, input, axis)) : dim(1);
        sum = dim_add(sum, dim_times(size, term.factor));
    }
    if (dim_low(sum) < 0 && !d->unsized.count)
        fail(d->m->context,
             "the size %s can be %" PRId64 "\nhelp: raise what it follows from with --dim",
             quoted(d->m->arena, formula), dim_low(sum));
    return dim_max(sum, dim(0));
}

static Dim open_size(Decomposer *d, const OnnxValue *input, int axis, int64_t given)
{
    Context *context = d->m->context;
    Arena *arena = context->arena;
    const char *name = axis_name(arena, input, axis);
    const DimOption *option = dim_option(context->options, name);
    const Dim *earlier = table_get(&d->symbols, name);

    if (option && holds_sequence(input->type.holder))
        return dim(option->high);
    if (option)
        return optional_size(d, option);

    SizeTerms terms = parse_size_formula(arena, name);
    if (!earlier && follows_from(d, &terms, given >= 0))
        return formula_size(d, name, &terms);
    if (given >= 0)
        return remember_size(d, name, dim(given));
    if (earlier)
        return *earlier;

    const char *word = quoted(arena, name);
    if (axis == 0 && may_be_batch(arena, input->declaration->dims[0].name))
        report(context, SEVERITY_NOTE,
               "axis 0 of input %s is open, and is taken as a batch of 1\n"
               "help: for another size, pass --dim %s=8, or --dim %s=1..8 to choose at run time",
               quoted(arena, input->name), word, word);
    else
        list_add(arena, &d->unsized, ((UnsizedAxis){name, input->name, axis}));
    return remember_size(d, name, dim(1));
}

/* The shape from --shape or the sample. Its rank is negative if there is neither. */
static Shape given_shape(const Decomposer *d, const OnnxValue *input, const Tensor *sample)
{
    const ShapeOption *option = shape_option(d->m->context->options, input->name);
    Shape shape = {0};

    if (!option)
        return sample ? sample->shape : (Shape){.rank = -1};
    for (int axis = 0; axis < option->sizes.count; axis++)
        shape = join_shapes(d->m->context, shape, SHAPE(dim(option->sizes.items[axis])));
    return shape;
}

_Noreturn static void refuse_given_shape(const Decomposer *d, const OnnxValue *input, Shape given)
{
    Arena *arena = d->m->arena;
    Text declared = new_text(arena);

    for (int axis = 0; axis < input->declaration->rank; axis++) {
        int64_t size = input->declaration->dims[axis].size;
        text_join(&declared, ", ", size < 0 ? "?" : format(arena, "%" PRId64, size));
    }
    fail(d->m->context,
         "input %s has the shape [%s], but is given %s\n"
         "help: reshape the data, or export the model with that axis open",
         quoted(arena, input->name), text_string(&declared), shape_text(arena, given));
}

Shape input_shape(Decomposer *d, const OnnxValue *input, const Tensor *sample)
{
    const Declaration *declared = input->declaration;
    Shape given = given_shape(d, input, sample);
    Shape shape = {.rank = declared->rank < 0 ? given.rank : declared->rank};

    if (shape.rank < 0)
        fail(d->m->context, "input %s has no shape\nhelp: give one, as in --shape %s=1x3x96x96",
             quoted(d->m->arena, input->name), quoted(d->m->arena, input->name));
    if (given.rank >= 0 && given.rank != shape.rank)
        refuse_given_shape(d, input, given);
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t size = declared->rank < 0 ? -1 : declared->dims[axis].size;
        int64_t wanted = given.rank < 0 ? -1 : given.dims[axis].constant;
        if (size >= 0 && wanted >= 0 && size != wanted)
            refuse_given_shape(d, input, given);
        shape.dims[axis] = size >= 0 ? dim(size) : open_size(d, input, axis, wanted);
    }
    return shape;
}

ShapeRange input_range(Decomposer *d, const OnnxValue *input, const Datum *sample)
{
    ShapeRange range = {0};

    if (!sample)
        range = range_of_shape(input_shape(d, input, NULL));
    for (int i = 0; sample && i < sample->tensors.count; i++)
        range = join_ranges(range, range_of_shape(input_shape(d, input, sample->tensors.items[i])));
    for (int axis = 0; axis < range.low.rank; axis++) {
        const char *name = axis_name(d->m->arena, input, axis);
        const DimOption *option = dim_option(d->m->context->options, name);
        if (option)
            range.low.dims[axis] = dim(option->low);
    }
    return range;
}

static const char *open_dimensions(const Decomposer *d, const char *wanted, bool *is_among_them)
{
    const OnnxValues *inputs = &d->model->graph->inputs;
    Text names = new_text(d->m->arena);
    Table listed = {0};

    for (int i = 0; i < inputs->count; i++) {
        const Declaration *declared = inputs->items[i]->declaration;
        for (int axis = 0; axis < declared->rank; axis++) {
            const char *name = axis_name(d->m->arena, inputs->items[i], axis);
            if (declared->dims[axis].size < 0 && !table_get(&listed, name))
                text_join(&names, ", ", quoted(d->m->arena, name));
            if (declared->dims[axis].size < 0)
                table_set(d->m->arena, &listed, name, name);
        }
    }
    *is_among_them = table_get(&listed, wanted) || table_get(&d->symbols, wanted);
    return names.length ? names.data : "none";
}

void check_size_options(const Decomposer *d)
{
    Context *context = d->m->context;
    const OnnxValues *inputs = &d->model->graph->inputs;

    for (int i = 0; i < context->options->dims.count; i++) {
        const char *name = context->options->dims.items[i].name;
        bool exists;
        const char *known = open_dimensions(d, name, &exists);
        if (!exists)
            report(context, SEVERITY_ERROR,
                   "--dim names %s, which no input has\nhelp: the open dimensions are: %s",
                   quoted(context->arena, name), known);
    }
    for (int i = 0; i < context->options->shapes.count; i++) {
        const char *name = context->options->shapes.items[i].input;
        int at = 0;
        while (at < inputs->count && !streq(inputs->items[at]->name, name))
            at++;
        if (at == inputs->count)
            report(context, SEVERITY_ERROR,
                   "--shape names %s, which is not an input\nhelp: `onnxc info` lists the inputs",
                   quoted(context->arena, name));
    }
}
