/* An image as a tensor. */
#include <math.h>

#include "frontend/data/media.h"
#include "samples/intake.h"

/* Where an input keeps the parts of an image. An input that is one row has none of these axes. */
typedef struct {
    int channel, row, column;
} Axes;

static bool is_colour_count(int64_t size)
{
    return size == 1 || size == 3 || size == RGBA;
}

_Noreturn static void refuse_input(Context *context, const Intake *intake, const char *path)
{
    fail(context,
         "%s, which has no place for the image %s\n"
         "help: prepare it as for training, and save it with numpy.save",
         describe_intake(context->arena, intake), quoted(context->arena, path));
}

static bool has_channels_first(Context *context, const Intake *intake)
{
    const char *layout = context->options->reading.layout;
    int64_t first = intake->sizes[intake->rank - 3], last = intake->sizes[intake->rank - 1];

    if (layout)
        return streq(layout, "chw");
    if (is_colour_count(first) != is_colour_count(last))
        return is_colour_count(first);
    if (!is_colour_count(first) && (first != OPEN || last != OPEN))
        return first == OPEN;
    fail(context,
         "%s, so an image's channels may come first or last\n"
         "help: give --layout chw or --layout hwc",
         describe_intake(context->arena, intake));
}

static Axes find_axes(Context *context, const Intake *intake, const char *path)
{
    int rank = intake->rank;
    bool has_batch = rank > 0 && (intake->sizes[0] == 1 || intake->sizes[0] == OPEN);

    if (rank < 1 || rank > 4 || (rank == 4 && !has_batch))
        refuse_input(context, intake, path);
    if (rank == 1 || (rank == 2 && has_batch && intake->sizes[1] != OPEN))
        return (Axes){NO_AXIS, NO_AXIS, NO_AXIS};
    if (rank == 2)
        return (Axes){NO_AXIS, 0, 1};
    if (rank == 3 && intake->sizes[0] == OPEN && intake->sizes[2] > RGBA)
        return (Axes){NO_AXIS, 1, 2};

    Axes axes = has_channels_first(context, intake) ? (Axes){rank - 3, rank - 2, rank - 1}
                                                    : (Axes){rank - 1, rank - 3, rank - 2};
    if (intake->sizes[axes.channel] != OPEN && !is_colour_count(intake->sizes[axes.channel]))
        refuse_input(context, intake, path);
    return axes;
}

static Image fit_size(Context *context, const Intake *intake, Axes axes, Image image,
                      const char *path)
{
    Arena *arena = context->arena;
    const char *fit = context->options->reading.fit;

    if (axes.row == NO_AXIS) {
        if (intake->sizes[intake->rank - 1] != (int64_t)image.width * image.height)
            refuse_input(context, intake, path);
        return image;
    }

    int64_t rows = intake->sizes[axes.row], columns = intake->sizes[axes.column];
    int width = columns == OPEN ? image.width : (int)columns;
    int height = rows == OPEN ? image.height : (int)rows;
    if (width == image.width && height == image.height)
        return image;
    if (!width || !height)
        refuse_input(context, intake, path);
    if (!fit || streq(fit, "pad"))
        fail(context,
             "%s is %d pixels wide and %d high, but input %s takes %d and %d\n"
             "help: give --fit stretch to scale all of it, or --fit crop to scale its middle",
             quoted(arena, path), image.width, image.height, quoted(arena, intake->input->name),
             width, height);

    double widening = streq(fit, "crop") ? (double)width * image.height / height / image.width : 1;
    return resize_image(context, image, width, height, (float)fmin(widening, 1),
                        (float)fmin(1 / widening, 1));
}

static void require_channels(Context *context, const Intake *intake, Image image, int channels,
                             const char *path)
{
    Arena *arena = context->arena;
    const char *choice = context->options->reading.channels;
    bool may_mix = choice && streq(choice, "mono");
    const uint16_t *end = image.levels + (int64_t)image.width * image.height * RGBA;

    for (const uint16_t *p = image.levels; p < end; p += RGBA) {
        if (channels < RGBA && p[ALPHA] != BRIGHTEST)
            fail(context,
                 "%s is partly transparent, but input %s has no channel for that\n"
                 "help: save it on a background",
                 quoted(arena, path), quoted(arena, intake->input->name));
        if (channels == 1 && !may_mix && (p[RED] != p[GREEN] || p[RED] != p[BLUE]))
            fail(context,
                 "%s is in colour, but input %s has one channel\n"
                 "help: give --channels mono to take its brightness",
                 quoted(arena, path), quoted(arena, intake->input->name));
    }
}

/* Brightness is ITU-R BT.601's, as in Pillow and OpenCV. */
static double level_of(const uint16_t *pixel, int channel, int channels, bool is_bgr)
{
    if (channels == 1)
        return (299 * pixel[RED] + 587 * pixel[GREEN] + 114 * pixel[BLUE]) / 1000.0;
    return pixel[is_bgr && channel != ALPHA ? BLUE - channel : channel];
}

static int count_channels(Context *context, const Intake *intake, Axes axes)
{
    const char *choice = context->options->reading.channels;

    if (axes.channel == NO_AXIS || intake->sizes[axes.channel] != OPEN)
        return axes.channel == NO_AXIS ? 1 : (int)intake->sizes[axes.channel];
    if (!choice)
        fail(context,
             "%s, which leaves an image's channels open\nhelp: give --channels rgb, bgr or mono",
             describe_intake(context->arena, intake));
    return streq(choice, "mono") ? 1 : 3;
}

static Shape image_shape(const Intake *intake, Axes axes, Image image, int channels)
{
    Shape shape = {.rank = intake->rank};

    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = dim(axis == axes.channel  ? channels
                               : axis == axes.row    ? image.height
                               : axis == axes.column ? image.width
                                                     : max64(intake->sizes[axis], 1));
    return shape;
}

Reading arrange_image(Context *context, const Intake *intake, const char *path)
{
    const char *choice = context->options->reading.channels;
    Axes axes = find_axes(context, intake, path);
    int channels = count_channels(context, intake, axes);
    Image image = read_image(context, path);

    require_channels(context, intake, image, channels, path);
    image = fit_size(context, intake, axes, image, path);
    if (channels > 1 && !choice)
        report(
            context, SEVERITY_NOTE,
            "images are read as RGB\nhelp: give --channels bgr if the model learned from OpenCV's");

    Tensor *t =
        new_tensor(context->arena, TYPE_FLOAT64, image_shape(intake, axes, image, channels));
    int64_t pixels = (int64_t)image.width * image.height;
    bool is_bgr = choice && streq(choice, "bgr"), is_planar = axes.channel < axes.row;
    for (int64_t p = 0; p < pixels; p++)
        for (int c = 0; c < channels; c++)
            ((double *)t->data)[is_planar ? c * pixels + p : p * channels + c] =
                level_of(image.levels + p * RGBA, c, channels, is_bgr) * 255 / BRIGHTEST;
    return (Reading){t, FROM_PIXELS, axes.channel, path};
}
