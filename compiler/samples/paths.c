#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for versionsort */
#include "samples/paths.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "frontend/data/csv_rows.h"
#include "frontend/data/stream.h"
#include "samples/matching.h"

static Format format_of(const char *path)
{
    static const struct {
        const char *extension;
        Format format;
    } known[] = {{".npy", FORMAT_NPY},   {".npz", FORMAT_NPZ},   {".pb", FORMAT_PB},
                 {".csv", FORMAT_CSV},   {".tsv", FORMAT_CSV},   {".txt", FORMAT_CSV},
                 {".png", FORMAT_IMAGE}, {".jpg", FORMAT_IMAGE}, {".jpeg", FORMAT_IMAGE},
                 {".bmp", FORMAT_IMAGE}, {".wav", FORMAT_SOUND}, {".flac", FORMAT_SOUND}};
    const char *extension = strrchr(path, '.');

    for (int i = 0; extension && i < COUNT_OF(known); i++)
        if (!strcasecmp(extension, known[i].extension))
            return known[i].format;
    return FORMAT_OTHER;
}

DataPath parse_data_path(Arena *arena, const char *text)
{
    const char *colon = path_exists(text) ? NULL : strchr(text, ':');

    for (; colon && colon[1]; colon = strchr(colon + 1, ':')) {
        const char *file = copy_string(arena, text, (size_t)(colon - text));
        if (format_of(file) == FORMAT_NPZ || format_of(file) == FORMAT_CSV)
            return (DataPath){file, colon + 1, format_of(file)};
    }
    return (DataPath){text, NULL, format_of(text)};
}

const char *chosen_array(Context *context, DataPath path)
{
    if (path.format != FORMAT_NPZ)
        return NULL;

    Arena *arena = context->arena;
    Words arrays = archived_arrays(context, path.file);
    Text names = new_text(arena);

    if (path.part ? find_cell(arrays, path.part) >= 0 : arrays.count == 1)
        return path.part ? path.part : arrays.items[0];
    if (!arrays.count)
        fail(context, "%s holds no arrays\nhelp: save them with numpy.savez",
             quoted(arena, path.file));
    for (int i = 0; i < arrays.count; i++)
        text_join(&names, ", ", quoted(arena, arrays.items[i]));
    fail(context, "%s holds the arrays %s\nhelp: name one, as in %s:%s", quoted(arena, path.file),
         names.data, path.file, arrays.items[0]);
}

Words spread_archives(Context *context, const OnnxValues *inputs, Words given)
{
    Arena *arena = context->arena;
    Words spread = {0};

    for (int i = 0; i < given.count; i++) {
        const char *text = given.items[i];
        bool is_archive = format_of(text) == FORMAT_NPZ && named_input(inputs, text) < 0;
        Words arrays =
            is_archive && path_exists(text) ? archived_arrays(context, text) : (Words){0};
        int before = spread.count;

        for (int k = 0; k < inputs->count; k++) {
            const char *name = inputs->items[k]->name;
            if (find_cell(arrays, name) >= 0)
                list_add(arena, &spread, format(arena, "%s=%s:%s", name, text, name));
        }
        if (spread.count == before)
            list_add(arena, &spread, text);
    }
    return spread;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat left, right;

    return !stat(a, &left) && !stat(b, &right) && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

typedef struct {
    Context *context;
    Listing listing;
    const char *labels_file;
    const char *unlabelled; /* a sample that lies in no subfolder */
    const char *first_skipped;
    int skipped;
} Walk;

/* Leaves out what is hidden, and what a Mac adds to a zip file. */
static Words names_in(Context *context, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    Words names = {0};

    if (count < 0)
        fail(context, "can't read the folder %s: %s\nhelp: check its permissions",
             quoted(context->arena, folder), strerror(errno));
    arena_defer(context->arena, free, entries);
    for (int i = 0; i < count; i++) {
        if (*entries[i]->d_name != '.' && !streq(entries[i]->d_name, "__MACOSX"))
            list_add(context->arena, &names, format(context->arena, "%s", entries[i]->d_name));
        free(entries[i]);
    }
    return names;
}

/* In a folder, a .txt file is far more often a README or a list than a sample. */
static void add_file(Walk *w, const char *path, const char *subfolder)
{
    Arena *arena = w->context->arena;

    if (w->labels_file && is_same_file(path, w->labels_file))
        return;
    if (format_of(path) == FORMAT_OTHER || ends_with(path, ".txt")) {
        w->first_skipped = w->skipped++ ? w->first_skipped : path;
        return;
    }
    list_add(arena, &w->listing.files, path);
    if (subfolder)
        list_add(arena, &w->listing.subfolders, subfolder);
    else
        w->unlabelled = path;
}

static void walk(Walk *w, const char *folder, const char *subfolder, int depth)
{
    enum { DEEPEST = 8 };
    Arena *arena = w->context->arena;
    Words names = names_in(w->context, folder);

    if (depth > DEEPEST)
        fail(w->context,
             "%s is over the limit of %d folders deep\nhelp: look for a link that loops",
             quoted(arena, folder), DEEPEST);
    for (int i = 0; i < names.count; i++) {
        const char *path = path_join(arena, folder, names.items[i]);
        if (!is_folder(path)) {
            add_file(w, path, subfolder);
            continue;
        }
        if (!subfolder)
            list_add(arena, &w->listing.all_subfolders, names.items[i]);
        walk(w, path, subfolder ? subfolder : names.items[i], depth + 1);
    }
}

Listing list_samples(Context *context, const char *folder)
{
    Arena *arena = context->arena;
    const char *labels = context->options->labels;
    Walk w = {context, .labels_file = labels ? parse_data_path(arena, labels).file : NULL};

    walk(&w, folder, NULL, 0);
    if (!w.listing.files.count)
        fail(context,
             "the folder %s holds no samples\nhelp: give each a file: .npy, .npz, .pb, .csv, .tsv, "
             ".png, .jpg, .bmp, .wav or .flac",
             quoted(arena, folder));
    if (w.unlabelled && w.listing.subfolders.count)
        fail(context,
             "%s lies beside subfolders of samples, so it has no label\n"
             "help: move it into one, or out of the folder",
             quoted(arena, w.unlabelled));
    if (w.skipped)
        report(context, SEVERITY_NOTE, "skipping files that are not samples: %d, such as %s",
               w.skipped, quoted(arena, w.first_skipped));
    return w.listing;
}
