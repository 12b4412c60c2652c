#include "frontend/data/stream.h"

#include <errno.h>
#include <string.h>
#include <zip.h>

struct Stream {
    const char *path, *member;
    size_t size, position;
    FILE *file;
    zip_t *archive;
    zip_file_t *unpacking;
};

static void close_stream(void *resource)
{
    Stream *s = resource;

    if (s->file)
        fclose(s->file);
    if (s->unpacking)
        zip_fclose(s->unpacking);
    if (s->archive)
        zip_discard(s->archive);
}

_Noreturn static void refuse_archive(Context *context, const char *path)
{
    fail(context, "%s is not a .npz archive, or is damaged\nhelp: save it again with numpy.savez",
         quoted(context->arena, path));
}

static Stream *new_stream(Context *context, const char *path)
{
    Stream *s = NEW(context->arena, Stream);

    s->path = path;
    s->size = file_size(context, path);
    arena_defer(context->arena, close_stream, s);
    if (!(s->file = fopen(path, "rb")))
        fail(context, "can't read %s: %s\nhelp: check its permissions",
             quoted(context->arena, path), strerror(errno));
    return s;
}

static Stream *open_archive(Context *context, const char *path)
{
    Stream *s = new_stream(context, path);

    if (!(s->archive = zip_open(path, ZIP_RDONLY, NULL)))
        refuse_archive(context, path);
    return s;
}

Stream *open_stream(Context *context, const char *path, const char *member)
{
    if (!member)
        return new_stream(context, path);

    Stream *s = open_archive(context, path);
    zip_stat_t status;
    if (zip_stat(s->archive, member, 0, &status))
        refuse_archive(context, path);
    s->member = member;
    s->size = status.size;
    return s;
}

size_t stream_size(const Stream *stream)
{
    return stream->size;
}

/* libzip checks a member's CRC only when it is asked for more than there is. */
static bool unpack(Stream *s, size_t size, void *into)
{
    s->position += size;
    return zip_fread(s->unpacking, into, size) == (zip_int64_t)size &&
           (s->position < s->size || zip_fread(s->unpacking, &(char){0}, 1) == 0);
}

static bool read_member(Stream *s, size_t offset, size_t size, void *into)
{
    char skipped[1 << 14];

    if (!s->unpacking || offset < s->position) {
        if (s->unpacking)
            zip_fclose(s->unpacking);
        s->position = 0;
        if (!(s->unpacking = zip_fopen(s->archive, s->member, 0)))
            return false;
    }
    while (s->position < offset)
        if (!unpack(s, (size_t)min64((int64_t)(offset - s->position), sizeof skipped), skipped))
            return false;
    return unpack(s, size, into);
}

void read_stream(Context *context, Stream *stream, size_t offset, size_t size, void *into)
{
    if (stream->member) {
        if (!read_member(stream, offset, size, into))
            refuse_archive(context, stream->path);
    } else if (fseeko(stream->file, (off_t)offset, SEEK_SET) ||
               fread(into, 1, size, stream->file) != size) {
        fail(context, "can't read all of %s\nhelp: check that nothing is writing to it",
             quoted(context->arena, stream->path));
    }
}

Words archived_arrays(Context *context, const char *path)
{
    zip_t *archive = open_archive(context, path)->archive;
    Words names = {0};

    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); i++) {
        const char *name = zip_get_name(archive, (zip_uint64_t)i, 0);
        if (name && ends_with(name, ".npy"))
            list_add(context->arena, &names,
                     copy_string(context->arena, name, strlen(name) - strlen(".npy")));
    }
    return names;
}
