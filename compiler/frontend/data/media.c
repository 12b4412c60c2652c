#include "frontend/data/media.h"

#include <sndfile.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include "base/file.h"

enum { MOST_PIXELS = 1 << 26, MOST_SOUND_LEVELS = 1 << 27 };

Image read_image(Context *context, const char *path)
{
    Bytes file = read_file(context, path);
    Image image = {0};

    if (stbi_info_from_memory(file.data, (int)file.size, &image.width, &image.height, NULL) &&
        (int64_t)image.width * image.height > MOST_PIXELS)
        fail(context, "%s is over the limit of %d pixels\nhelp: make it smaller",
             quoted(context->arena, path), MOST_PIXELS);
    /* Asking for RGBA applies every kind of transparency, and gives one layout to deal with. */
    image.levels = stbi_load_16_from_memory(file.data, (int)file.size, &image.width, &image.height,
                                            NULL, RGBA);
    if (!image.levels)
        fail(context, "can't decode the image %s: %s\nhelp: save it again as PNG or JPEG",
             quoted(context->arena, path), stbi_failure_reason());
    arena_defer(context->arena, stbi_image_free, image.levels);
    release_bytes(context->arena, file);
    return image;
}

Image resize_image(Context *context, Image image, int width, int height, float share_of_width,
                   float share_of_height)
{
    Image result = {width, height,
                    NEW_ARRAY(context->arena, uint16_t, (int64_t)width * height * RGBA)};
    float left = (1 - share_of_width) / 2, top = (1 - share_of_height) / 2;

    if (!stbir_resize_region(image.levels, image.width, image.height, 0, result.levels, width,
                             height, 0, STBIR_TYPE_UINT16, RGBA, STBIR_ALPHA_CHANNEL_NONE, 0,
                             STBIR_EDGE_CLAMP, STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE,
                             STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, NULL, left, top,
                             1 - left, 1 - top))
        longjmp(*context->arena->out_of_memory, 1);
    return result;
}

static void close_sound(void *file)
{
    sf_close(file);
}

Sound read_sound(Context *context, const char *path)
{
    Arena *arena = context->arena;
    SF_INFO info = {0};
    SNDFILE *file = file_size(context, path) ? sf_open(path, SFM_READ, &info) : NULL;

    if (!file)
        fail(context, "can't decode the sound %s\nhelp: save it again as WAV or FLAC",
             quoted(arena, path));
    arena_defer(arena, close_sound, file);
    if (info.frames > MOST_SOUND_LEVELS / info.channels)
        fail(context, "%s is over the limit of %d samples\nhelp: cut it into clips",
             quoted(arena, path), MOST_SOUND_LEVELS);

    Sound sound = {info.samplerate, info.channels, info.frames,
                   NEW_ARRAY(arena, float, info.frames *info.channels)};
    if (!info.frames || sf_readf_float(file, sound.levels, info.frames) != info.frames)
        fail(context, "the sound %s is empty or truncated\nhelp: remove it, or save it again",
             quoted(arena, path));
    return sound;
}
