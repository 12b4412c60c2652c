#include "samples/labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool parse_class(const char *text, int64_t *class)
{
    double number;

    if (!parse_cell(text, &number) || number != floor(number) || fabs(number) > INT32_MAX)
        return false;
    *class = (int64_t)number;
    return true;
}

/* The place of the one 1 among 0s; or -1. */
static int64_t hot_place(const Tensor *t, int64_t row, int64_t width)
{
    int64_t place = -1;

    for (int64_t i = 0; i < width; i++) {
        double x = tensor_number(t, row * width + i);
        if (x != 0 && (x != 1 || place >= 0))
            return -1;
        place = x == 1 ? i : place;
    }
    return place;
}

static Words array_labels(Context *context, DataPath path, int64_t count)
{
    Arena *arena = context->arena;
    const Tensor *t = read_array(context, path);
    bool is_one_hot = t->shape.rank == 2 && !is_string(t->type) && t->shape.dims[1].constant > 1 &&
                      dim_is(t->shape.dims[0], count);
    Words labels = {0};

    for (int64_t i = 0; i < (is_one_hot ? count : tensor_count(t)); i++) {
        int64_t place = is_one_hot ? hot_place(t, i, t->shape.dims[1].constant) : 0;
        if (place < 0)
            fail(context, "row %" PRId64 " of %s is not one-hot\nhelp: give each sample one class",
                 i, quoted(arena, path.file));
        list_add(arena, &labels,
                 is_string(t->type)
                     ? tensor_string(t, i)
                     : format(arena, "%.15g", is_one_hot ? (double)place : tensor_number(t, i)));
    }
    return labels;
}

typedef struct {
    Words labels;
    Table by_key; /* the same labels, by the first cell of their rows */
} Column;

/* Leaves the reader after the header, if the column is named there. */
static int find_column(Context *context, Csv *csv, const char *name)
{
    enum { MOST_TITLE_ROWS = 20 };
    int number = name ? numbered_column(name) : 0;

    for (int row = 0; number < 0 && row < MOST_TITLE_ROWS && next_csv_row(context, csv); row++)
        number = find_cell(csv->cells, name);
    if (number < 0)
        fail(context,
             "%s has no column %s\nhelp: give its name in the header, or its number from 1",
             quoted(context->arena, csv->path), quoted(context->arena, name));
    return number;
}

static Column read_column(Context *context, DataPath path)
{
    Arena *arena = context->arena;
    Csv *csv = open_csv(context, path.file, path.part ? "\t;|, " : "\t;|,");
    int at = find_column(context, csv, path.part), width = 0;
    Column column = {0};

    while (next_csv_row(context, csv)) {
        const char *label = format(arena, "%s", at < csv->cells.count ? csv->cells.items[at] : "");
        list_add(arena, &column.labels, label);
        if (at)
            table_set(arena, &column.by_key, format(arena, "%s", path_name(csv->cells.items[0])),
                      label);
        width = csv->cells.count;
    }
    if (!path.part && width > 1)
        fail(context, "%s has %d columns\nhelp: name that of the labels, as in --labels %s:%d",
             quoted(arena, path.file), width, path.file, width);
    return column;
}

/* A header is a row too many at the top, which is no number and no other row's label. */
static Words without_header(Words labels, int64_t count)
{
    while (labels.count > 1 && labels.count > count) {
        Words rest = {labels.items + 1, labels.count - 1, labels.count - 1};
        if (parse_cell(labels.items[0], &(double){0}) ||
            (*labels.items[0] && find_cell(rest, labels.items[0]) >= 0))
            break;
        labels = rest;
    }
    return labels;
}

static const char *label_by_name(Arena *arena, const Column *column, const char *file)
{
    const char *label = table_get(&column->by_key, path_name(file));

    return label ? label : table_get(&column->by_key, path_stem(arena, file));
}

/* A table whose first column names a folder's files need not be in their order. */
static Words table_labels(Context *context, DataPath path, const Source *source)
{
    Arena *arena = context->arena;
    Column column = read_column(context, path);
    const Words *files = &source->listing.files;
    const char *missing = NULL;
    Words labels = {0};

    for (int i = 0; i < files->count; i++) {
        const char *label = label_by_name(arena, &column, files->items[i]);
        if (label)
            list_add(arena, &labels, label);
        else
            missing = files->items[i];
    }
    if (labels.count && missing)
        fail(context, "%s has no row for %s\nhelp: add one, or remove the file",
             quoted(arena, path.file), quoted(arena, missing));
    return labels.count ? labels : without_header(column.labels, source->count);
}

static Words file_labels(Context *context, const Source *source)
{
    DataPath path = parse_data_path(context->arena, context->options->labels);
    Words labels = path.format == FORMAT_CSV ? table_labels(context, path, source)
                                             : array_labels(context, path, source->count);

    if (labels.count != source->count)
        fail(context,
             "%s holds %d labels, but there are %" PRId64 " samples\nhelp: give one for each",
             quoted(context->arena, path.file), labels.count, source->count);
    for (int i = 0; i < labels.count; i++)
        if (!*labels.items[i] || (parse_cell(labels.items[i], &(double){0}) &&
                                  !parse_class(labels.items[i], &(int64_t){0})))
            fail(context,
                 "%s gives sample %d the label %s\nhelp: a label is a whole number, or a name",
                 quoted(context->arena, path.file), i, quoted(context->arena, labels.items[i]));
    return labels;
}

/* --classes is a file with a name on each line, or names with commas between. */
static Words given_classes(Context *context)
{
    Arena *arena = context->arena;
    const char *text = context->options->classes, *separators = ",";
    Words names = {0};

    if (text && (path_exists(text) || !strchr(text, ','))) {
        text = (const char *)read_file(context, text).data;
        text += starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
        separators = "\r\n";
    }
    while (text && *(text += strspn(text, " \r\n"))) {
        size_t length = strcspn(text, separators), kept = length;
        while (kept && text[kept - 1] == ' ')
            kept--;
        list_add(arena, &names, copy_string(arena, text, kept));
        text += length + (text[length] != 0);
    }
    return names;
}

static int by_bytes(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static Words sorted_names(Arena *arena, Words labels)
{
    Table seen = {0};
    Words names = {0};

    for (int i = 0; i < labels.count; i++) {
        if (!table_get(&seen, labels.items[i]))
            list_add(arena, &names, labels.items[i]);
        table_set(arena, &seen, labels.items[i], labels.items[i]);
    }
    if (names.count)
        qsort(names.items, (size_t)names.count, sizeof *names.items, by_bytes);
    return names;
}

static bool are_numbers(Words texts)
{
    for (int i = 0; i < texts.count; i++)
        if (!parse_class(texts.items[i], &(int64_t){0}))
            return false;
    return true;
}

Labels read_labels(Context *context, const Source *source)
{
    Arena *arena = context->arena;
    bool has_file = context->options->labels != NULL;
    Words texts = has_file ? file_labels(context, source) : source->listing.subfolders;
    Labels labels = {.names = given_classes(context)};
    bool are_numbered = are_numbers(texts) && !(labels.names.count && are_numbers(labels.names));
    Table places = {0};

    if (!texts.count)
        return labels;
    labels.is_sorted = !are_numbered && !labels.names.count;
    if (labels.is_sorted)
        labels.names = sorted_names(arena, has_file ? texts : source->listing.all_subfolders);
    for (int i = 0; i < labels.names.count; i++)
        table_set(arena, &places, labels.names.items[i], &labels.names.items[i]);
    labels.classes = NEW_ARRAY(arena, int64_t, texts.count);
    for (int i = 0; i < texts.count; i++) {
        const char **name = table_get(&places, texts.items[i]);
        if (are_numbered)
            parse_class(texts.items[i], &labels.classes[i]);
        else if (name)
            labels.classes[i] = name - labels.names.items;
        else
            fail(context, "the label %s is not among --classes\nhelp: name each of the model's",
                 quoted(arena, texts.items[i]));
    }
    return labels;
}
