/* From the numbers in a file to those of an input's type. */
#include <math.h>

#include "samples/intake.h"
#include "samples/matching.h"

typedef struct {
    NumberOptions means, stds; /* each has none, one, or one for each channel */
} Scaling;

/* Such an input takes pixels, PCM or indices just as they are. */
static bool takes_raw_integers(const Intake *intake)
{
    ElemType type = intake->input->type.elem;

    return !is_float(type) &&
           (!intake->coding.scale || (intake->coding.scale == 1 && type != TYPE_INT8));
}

static bool is_recorded(Reading r)
{
    return r.provenance == FROM_PIXELS || r.provenance == FROM_PCM ||
           (r.provenance == FROM_ARRAY && is_integer(r.tensor->type));
}

static bool has_scaling(ReadingOptions options)
{
    return options.means.count || options.stds.count;
}

/* Further inputs of float data, such as a state or an image's size, are left as they are. */
static Scaling scaling_for(const Options *options, const Intake *intake, Reading r)
{
    if (takes_raw_integers(intake) || is_string(r.tensor->type) ||
        !(intake->is_first || is_recorded(r)))
        return (Scaling){0};
    if (is_recorded(r) && !has_scaling(options->reading))
        return (Scaling){options->quantize.pixel_mean, options->quantize.pixel_std};
    return (Scaling){options->reading.means, options->reading.stds};
}

_Noreturn static void ask_for_scaling(Context *context, const Intake *intake, Reading r)
{
    static const char *const contents[][2] = {
        [FROM_ARRAY] = {NULL, "--data-std 255 divides by 255, and --data-std 1 keeps the numbers"},
        [FROM_WHOLE_NUMBERS] = {"whole numbers, which may be values or their codes",
                                "give --data-std 1 for values; save codes as .npy of that type"},
        [FROM_PIXELS] = {"pixels", "--data-std 255 gives 0 to 1, --data-mean 127.5 --data-std "
                                   "127.5 gives -1 to 1, and --data-std 1 gives 0 to 255"},
        [FROM_PCM] = {"sound", "--data-std 32768 gives -1 to 1, and --data-std 1 gives 16-bit PCM"},
    };
    Arena *arena = context->arena;
    const char *what = contents[r.provenance][0];

    fail(context, "input %s is %s%s, but %s holds %s, and the scaling is not known\nhelp: %s",
         quoted(arena, intake->input->name), intake->coding.scale ? "quantised to " : "",
         type_name(intake->input->type.elem), quoted(arena, r.path),
         what ? what : type_name(r.tensor->type), contents[r.provenance][1]);
}

/* How many elements lie between one channel and the next. */
static int64_t channel_stride(Context *context, const Intake *intake, Reading r,
                              NumberOptions numbers)
{
    Shape shape = r.tensor->shape;
    int found = NO_AXIS, matches = 0;

    if (numbers.count <= 1)
        return 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (dim_is(shape.dims[axis], numbers.count) &&
            (r.channel_axis == NO_AXIS || r.channel_axis == axis)) {
            found = axis;
            matches++;
        }
    }
    if (matches != 1)
        fail(context,
             "%s, so no one axis has its %d channels\n"
             "help: give --data-mean and --data-std one number, or one for each channel",
             describe_intake(context->arena, intake), numbers.count);
    return most_elements(sub_shape(shape, found + 1, shape.rank));
}

static const Tensor *normalize(Context *context, const Intake *intake, Reading r, Scaling s)
{
    Tensor *t = new_tensor(context->arena, TYPE_FLOAT64, r.tensor->shape);
    int64_t mean_stride = channel_stride(context, intake, r, s.means);
    int64_t std_stride = channel_stride(context, intake, r, s.stds);

    for (int i = 0; i < s.stds.count; i++)
        if (!s.stds.items[i])
            fail(context, "--data-std can't be 0\nhelp: the data is divided by it");
    for (int64_t i = 0, count = tensor_count(t); i < count; i++) {
        double mean = s.means.count ? s.means.items[i / mean_stride % s.means.count] : 0;
        double std = s.stds.count ? s.stds.items[i / std_stride % s.stds.count] : 1;
        ((double *)t->data)[i] = (tensor_number(r.tensor, i) - mean) / std;
    }
    return t;
}

/* As QuantizeLinear would. */
static const Tensor *encode(Context *context, const Intake *intake, Reading r)
{
    Tensor *t = new_tensor(context->arena, intake->input->type.elem, r.tensor->shape);
    Coding c = intake->coding;

    for (int64_t i = 0, count = tensor_count(t); i < count; i++)
        set_number(t, i,
                   nearbyintf((float)tensor_number(r.tensor, i) / (float)c.scale) + (double)c.zero);
    report(context, SEVERITY_NOTE, "%s is quantised for input %s, with scale %g and zero point %d",
           quoted(context->arena, r.path), quoted(context->arena, intake->input->name), c.scale,
           (int)c.zero);
    return t;
}

/* Resizing and mixing leave fractions in pixels and PCM, which are rounded. */
static const Tensor *to_raw_integers(Context *context, const Intake *intake, Reading r)
{
    ElemType type = intake->input->type.elem;
    Tensor *t = new_tensor(context->arena, type, r.tensor->shape);
    double low = (double)type_lowest(type), high = fmin((double)type_highest(type), 0x1p53);

    if (is_recorded(r) && (r.provenance == FROM_PCM ? low > INT16_MIN : high < UINT8_MAX))
        fail(context,
             "input %s is %s with no known scale, which can't hold all that %s may\n"
             "help: prepare the data as for training, and save it with numpy.save",
             quoted(context->arena, intake->input->name), type_name(type),
             quoted(context->arena, r.path));
    for (int64_t i = 0, count = tensor_count(t); i < count; i++) {
        double x = tensor_number(r.tensor, i);
        if (!is_recorded(r) && (x != floor(x) || x < low || x > high))
            fail(context,
                 "input %s is %s, but %s holds %g, which does not fit\nhelp: mend the data",
                 quoted(context->arena, intake->input->name), type_name(type),
                 quoted(context->arena, r.path), x);
        set_number(t, i, nearbyint(x));
    }
    return t;
}

const Tensor *scale_reading(Context *context, const Intake *intake, Reading r)
{
    const OnnxValue *input = intake->input;
    ElemType type = input->type.elem;
    Scaling scaling = scaling_for(context->options, intake, r);
    bool is_scaled = scaling.means.count || scaling.stds.count, was_quiet = context->is_quiet;

    if (takes_raw_integers(intake) && intake->is_first && has_scaling(context->options->reading))
        report(context, SEVERITY_NOTE, "input %s takes the numbers as they are, without scaling",
               quoted(context->arena, input->name));
    if (takes_raw_integers(intake) || is_string(r.tensor->type))
        return r.provenance == FROM_ARRAY || is_string(type)
                   ? convert_data(context, input, r.tensor, r.path)
                   : to_raw_integers(context, intake, r);
    if (is_scaled)
        r.tensor = normalize(context, intake, r, scaling);
    else if (r.provenance == FROM_ARRAY && holds_elements_of(r.tensor->type, type))
        return convert_data(context, input, r.tensor, r.path);
    else if (is_recorded(r) || (r.provenance == FROM_WHOLE_NUMBERS && !is_float(type)))
        ask_for_scaling(context, intake, r);
    if (!is_float(type))
        return encode(context, intake, r);
    context->is_quiet |= is_scaled || r.provenance != FROM_ARRAY; /* their float64 is only ours */
    r.tensor = convert_data(context, input, r.tensor, r.path);
    context->is_quiet = was_quiet;
    return r.tensor;
}
