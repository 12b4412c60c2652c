#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

_Noreturn static void fail_on(Context *context, const char *verb, const char *path, int error)
{
    const char *help = error == ENOSPC || error == EDQUOT || error == EFBIG
                           ? "free some space, or write somewhere else"
                           : "check the path, and the permissions of its folder";

    fail(context, "can't %s %s: %s\nhelp: %s", verb, quoted(context->arena, path), strerror(error),
         help);
}

/* What all the names and links of one file share. */
typedef struct {
    uint64_t device, inode;
} FileIdentity;

/* KnownFiles maps an identity to the input's path, or to this for a file of the call's own. */
static const char own_file[] = "";

static const char *known_as(const Context *context, const struct stat *status)
{
    FileIdentity identity = {status->st_dev, status->st_ino};

    return table_find(&context->files->roles, &identity, sizeof identity);
}

static void remember_file(Context *context, const struct stat *status, const char *role)
{
    FileIdentity *identity = NEW(context->files->arena, FileIdentity);

    *identity = (FileIdentity){status->st_dev, status->st_ino};
    table_insert(context->files->arena, &context->files->roles, identity, sizeof *identity, role);
}

void protect_input(Context *context, const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0 && !known_as(context, &status))
        remember_file(context, &status, format(context->files->arena, "%s", path));
}

size_t file_size(Context *context, const char *path)
{
    struct stat status;

    if (stat(path, &status))
        fail_on(context, "read", path, errno);
    if (!S_ISREG(status.st_mode))
        fail(context, "%s is %s, not a file\nhelp: give the path of a plain file",
             quoted(context->arena, path),
             S_ISDIR(status.st_mode) ? "a folder" : "a device or a pipe");
    protect_input(context, path);
    return (size_t)status.st_size;
}

Bytes read_file_part(Context *context, const char *path, size_t offset, size_t size)
{
    Bytes bytes = {arena_alloc(context->arena, size + 1, 1), size};
    FILE *stream = fopen(path, "rb");
    if (!stream)
        fail_on(context, "read", path, errno);
    bool whole =
        !fseeko(stream, (off_t)offset, SEEK_SET) && fread(bytes.data, 1, size, stream) == size;
    fclose(stream);
    if (!whole)
        fail_on(context, "read", path, EIO);
    return bytes;
}

Bytes read_file(Context *context, const char *path)
{
    size_t size = file_size(context, path);

    if (size > LARGEST_FILE)
        fail(context,
             "%s is over the limit of 2 GiB for one file\n"
             "help: save a large model's weights as external data",
             quoted(context->arena, path));
    return read_file_part(context, path, 0, size);
}

void release_bytes(Arena *arena, Bytes bytes)
{
    arena_release(arena, bytes.data, bytes.size + 1);
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

void make_folders(Context *context, const char *path)
{
    if (is_folder(path))
        return;

    const char *parent = path_folder(context->arena, path);
    if (!streq(parent, path))
        make_folders(context, parent);
    if (mkdir(path, 0777) && !is_folder(path))
        fail_on(context, "create the folder", path, errno);
}

const char *path_folder(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return ".";
    return slash == path ? "/" : copy_string(arena, path, (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

const char *path_stem(Arena *arena, const char *path)
{
    const char *name = path_name(path), *dot = strrchr(name, '.');

    return dot && dot != name ? copy_string(arena, name, (size_t)(dot - name)) : name;
}

const char *path_join(Arena *arena, const char *folder, const char *name)
{
    return format(arena, "%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

static void discard_output(void *resource)
{
    OutputFile *file = resource;

    if (file->stream)
        fclose(file->stream);
    if (file->draft_path)
        unlink(file->draft_path);
}

/* Where a chain of symbolic links ends, whether or not a file is there yet. */
static const char *follow_links(Context *context, const char *path)
{
    enum { MOST_LINKS = 40 };
    Arena *arena = context->arena;
    char target[PATH_MAX];

    for (int links = 0; links < MOST_LINKS; links++) {
        ssize_t length = readlink(path, target, sizeof target - 1);
        if (length < 0)
            return path;
        target[length] = '\0';
        path = *target == '/' ? format(arena, "%s", target)
                              : path_join(arena, path_folder(arena, path), target);
    }
    fail_on(context, "write", path, ELOOP);
}

static bool names_c(const char *path)
{
    return ends_with(path, ".c") || ends_with(path, ".h");
}

static bool is_generated(const char *path)
{
    static const char mark[] = "/* Generated by onnxc ";
    char start[sizeof mark] = "";
    FILE *stream = fopen(path, "rb");
    bool is_marked = stream && fgets(start, sizeof start, stream) && streq(start, mark);

    if (stream)
        fclose(stream);
    return is_marked;
}

/* Fails if putting the output in place would destroy something. */
static void require_replaceable(Context *context, const OutputFile *file)
{
    Arena *arena = context->arena;
    struct stat status;

    if (stat(file->destination, &status))
        return;
    for (int i = 0; i < context->options->linked_sources.count;
         i++) /* only a compiler reads them */
        protect_input(context, context->options->linked_sources.items[i]);

    const char *input = known_as(context, &status), *objection = NULL;
    if (input == own_file)
        return;
    if (!S_ISREG(status.st_mode))
        objection = "it exists and is not a plain file";
    else if (input)
        objection = format(arena, "that would destroy the input %s", quoted(arena, input));
    else if (status.st_size && (names_c(file->path) || names_c(file->destination)) &&
             !is_generated(file->destination))
        objection = "it holds C that onnxc did not write";
    if (objection)
        fail(context, "can't write %s: %s\nhelp: choose another name or folder for the output",
             quoted(arena, file->path), objection);
}

OutputFile *open_output(Context *context, const char *path)
{
    Arena *arena = context->arena;
    OutputFile *file = NEW(arena, OutputFile);

    file->path = path;
    file->destination = follow_links(context, path);
    require_replaceable(context, file);

    const char *draft = format(arena, "%s/.onnxc-%ld-%p.part",
                               path_folder(arena, file->destination), (long)getpid(), (void *)file);
    file->hold = hold_interrupts(arena);
    arena_defer(arena, discard_output, file);
    file->stream = fopen(draft, "wbx");
    if (!file->stream)
        fail_on(context, "write", path, errno);
    file->draft_path = draft;
    return file;
}

static void finish_draft(Context *context, OutputFile *file)
{
    bool failed = ferror(file->stream);
    struct stat status;

    /* A stream does not keep the cause of an earlier failure, so one more write asks again. */
    errno = EIO;
    if (failed)
        fputc(0, file->stream);
    failed |= fclose(file->stream) != 0;
    file->stream = NULL;
    if (failed || stat(file->draft_path, &status))
        fail_on(context, "write", file->path, errno);
    remember_file(context, &status, own_file);
}

void commit_outputs(Context *context, OutputFile **files, int count)
{
    for (int i = 0; i < count; i++) {
        finish_draft(context, files[i]);
        require_replaceable(context, files[i]); /* more may have been read since it was opened */
    }
    fail_if_interrupted(context);
    for (int i = 0; i < count; i++) {
        if (rename(files[i]->draft_path, files[i]->destination))
            fail_on(context, "write", files[i]->path, errno);
        files[i]->draft_path = NULL;
    }
    for (int i = 0; i < count; i++)
        release_interrupts(files[i]->hold);
}

void write_file(Context *context, const char *path, const void *data, size_t size)
{
    OutputFile *file = open_output(context, path);

    fwrite(data, 1, size, file->stream);
    commit_outputs(context, &file, 1);
}

typedef struct {
    Hold *hold;
    bool exists;
    char path[];
} ScratchFolder;

static void remove_folder(void *resource)
{
    ScratchFolder *scratch = resource;
    DIR *folder = scratch->exists ? opendir(scratch->path) : NULL;

    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            unlinkat(dirfd(folder), entry->d_name, 0);
        closedir(folder);
    }
    if (scratch->exists)
        rmdir(scratch->path);
    scratch->exists = false;
    release_interrupts(scratch->hold);
}

const char *scratch_folder(Context *context)
{
    const char *parent = getenv("TMPDIR");
    const char *pattern =
        format(context->arena, "%s/onnxc-XXXXXX", parent && *parent ? parent : "/tmp");
    size_t size = strlen(pattern) + 1;
    ScratchFolder *scratch = arena_alloc(context->arena, 1, sizeof *scratch + size);

    memcpy(scratch->path, pattern, size);
    scratch->hold = hold_interrupts(context->arena);
    arena_defer(context->arena, remove_folder, scratch);
    scratch->exists = mkdtemp(scratch->path) != NULL;
    if (!scratch->exists)
        fail_on(context, "create the folder", pattern, errno);
    return scratch->path;
}

void remove_scratch_folder(const char *path)
{
    remove_folder((char *)path - offsetof(ScratchFolder, path));
}
