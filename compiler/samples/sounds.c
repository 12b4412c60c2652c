/* A sound as a tensor. */
#include <inttypes.h>

#include "frontend/data/media.h"
#include "samples/intake.h"

enum { MOST_CHANNELS = 8, FULL_SCALE = 32768 };

typedef struct {
    int time, channel;
} Axes;

static Axes find_axes(Context *context, const Intake *intake, const char *path)
{
    Axes axes = {NO_AXIS, NO_AXIS};
    bool is_clear = true;

    for (int axis = 0; axis < intake->rank; axis++) {
        int64_t size = intake->sizes[axis];
        if (size == 1 || (size == OPEN && axis == 0 && intake->rank > 1))
            continue;

        int *role = size == OPEN || size > MOST_CHANNELS ? &axes.time : &axes.channel;
        is_clear &= *role == NO_AXIS;
        *role = axis;
    }
    if (!is_clear || axes.time == NO_AXIS)
        fail(context,
             "%s, so no one axis is the time of the sound %s\n"
             "help: if the model takes features, such as a spectrogram, save those with "
             "numpy.save; otherwise give --shape",
             describe_intake(context->arena, intake), quoted(context->arena, path));
    return axes;
}

/* A model does not state its rate. Only a sound of just its length can be taken to have it. */
static void require_rate(Context *context, Intake *intake, Sound sound, bool has_its_length,
                         const char *path)
{
    Arena *arena = context->arena;
    int64_t stated = context->options->reading.sample_rate;
    int64_t wanted = stated ? stated : intake->sample_rate;

    if (wanted && sound.rate != wanted)
        fail(context,
             "%s has a sample rate of %d Hz, but %s %" PRId64
             "\nhelp: resample it, as with `sox IN.wav -r %" PRId64 " OUT.wav`",
             quoted(arena, path), sound.rate,
             stated ? "--sample-rate is" : "the sounds before it have", wanted, wanted);
    if (!stated && !has_its_length)
        fail(context,
             "%s has %" PRId64 " samples at %d Hz, and %s, which does not tell its sample rate\n"
             "help: give the model's, as in --sample-rate %d",
             quoted(arena, path), sound.frames, sound.rate, describe_intake(arena, intake),
             sound.rate);
    if (!wanted)
        report(context, SEVERITY_NOTE,
               "sounds are read at their own sample rate, %d Hz\n"
               "help: give the model's with --sample-rate, to have it checked",
               sound.rate);
    intake->sample_rate = sound.rate;
}

static void require_length(Context *context, const Intake *intake, Sound sound, int64_t frames,
                           const char *path)
{
    const char *fit = context->options->reading.fit;

    if (sound.frames != frames && !(fit && streq(fit, "pad")))
        fail(context,
             "%s is %" PRId64 " samples long, but input %s takes %" PRId64
             "\nhelp: give --fit pad to cut its end, or fill it with silence",
             quoted(context->arena, path), sound.frames,
             quoted(context->arena, intake->input->name), frames);
}

static bool is_mono(Sound sound)
{
    for (int64_t i = 0; i < sound.frames * sound.channels; i++)
        if (i % sound.channels && sound.levels[i] != sound.levels[i - 1])
            return false;
    return true;
}

static void require_channels(Context *context, const Intake *intake, Sound sound, int channels,
                             const char *path)
{
    const char *choice = context->options->reading.channels;
    bool may_mix = choice && streq(choice, "mono");

    if (sound.channels != channels && !(channels == 1 && (may_mix || is_mono(sound))))
        fail(context, "%s has %d channels, but input %s takes %d\nhelp: %s",
             quoted(context->arena, path), sound.channels,
             quoted(context->arena, intake->input->name), channels,
             channels == 1 ? "give --channels mono to average them" : "record it with as many");
}

static double level_of(Sound sound, int64_t frame, int channel, int channels)
{
    const float *levels = sound.levels + frame * sound.channels;
    double sum = 0;

    if (channels > 1)
        return levels[channel];
    for (int c = 0; c < sound.channels; c++)
        sum += levels[c];
    return sum / sound.channels;
}

Reading arrange_sound(Context *context, Intake *intake, const char *path)
{
    Axes axes = find_axes(context, intake, path);
    Sound sound = read_sound(context, path);
    int64_t length = intake->sizes[axes.time], frames = length == OPEN ? sound.frames : length;
    int channels = axes.channel == NO_AXIS ? 1 : (int)intake->sizes[axes.channel];
    Shape shape = {.rank = intake->rank};

    require_rate(context, intake, sound, sound.frames == max64(length, intake->window), path);
    require_length(context, intake, sound, frames, path);
    require_channels(context, intake, sound, channels, path);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = dim(axis == axes.time ? frames : axis == axes.channel ? channels : 1);

    Tensor *t = new_tensor(context->arena, TYPE_FLOAT64, shape);
    for (int64_t f = 0; f < min64(frames, sound.frames); f++)
        for (int c = 0; c < channels; c++)
            ((double *)t->data)[axes.channel < axes.time ? c * frames + f : f * channels + c] =
                level_of(sound, f, c, channels) * FULL_SCALE;
    return (Reading){t, FROM_PCM, axes.channel, path};
}
