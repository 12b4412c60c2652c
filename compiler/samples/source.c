#include "samples/source.h"

#include <inttypes.h>
#include <math.h>

#include "samples/matching.h"

static const Tensor *reshaped(Arena *arena, const Tensor *t, Shape shape)
{
    return arena_copy(arena, &(Tensor){t->type, shape, t->data}, 1, sizeof *t);
}

static Provenance provenance_of(const Sheet *sheet)
{
    return !sheet ? FROM_ARRAY : sheet->has_fractions ? FROM_FRACTIONS : FROM_WHOLE_NUMBERS;
}

static Shape sheet_shape(const Sheet *sheet)
{
    return SHAPE(dim(sheet->rows), dim(sheet->columns.count));
}

/* A column that --labels takes from the same file is no part of the samples. */
static Sheet *open_data_sheet(Context *context, DataPath path)
{
    const char *labels = context->options->labels;
    DataPath column = labels ? parse_data_path(context->arena, labels) : (DataPath){0};

    return open_sheet(context, path.file, path.part,
                      labels && is_same_file(column.file, path.file) ? column.part : NULL);
}

_Noreturn static void refuse_shape(Context *context, const Intake *intake, DataPath path,
                                   Shape given, const char *help)
{
    Arena *arena = context->arena;

    if (path.format == FORMAT_CSV)
        fail(context,
             "%s, but %s has %" PRId64 " rows of %" PRId64 " numbers\nhelp: %s\n"
             "help: FILE.csv:a,b,c chooses columns, --labels FILE.csv:COLUMN sets one aside, and "
             "--decimal-comma reads 1,5 as one number",
             describe_intake(arena, intake), quoted(arena, path.file), given.dims[0].constant,
             given.dims[1].constant, help);
    fail(context, "%s, but %s has %s\nhelp: %s", describe_intake(arena, intake),
         quoted(arena, path.file), shape_text(arena, given), help);
}

const Tensor *read_array(Context *context, DataPath path)
{
    if (path.format == FORMAT_NPZ)
        return read_npy(context, open_npy(context, path.file, chosen_array(context, path)));
    return read_datum(context, path.file, HOLDS_TENSOR).tensors.items[0];
}

static Reading read_whole(Context *context, Intake *intake, DataPath path)
{
    if (path.format == FORMAT_IMAGE)
        return arrange_image(context, intake, path.file);
    if (path.format == FORMAT_SOUND)
        return arrange_sound(context, intake, path.file);

    Sheet *sheet = path.format == FORMAT_CSV ? open_data_sheet(context, path) : NULL;
    const Tensor *t = sheet ? NULL : read_array(context, path);
    Shape shape = sheet ? sheet_shape(sheet) : t->shape;
    if (!(sheet ? fit_table_shape : fit_shape)(context, intake, &shape))
        refuse_shape(context, intake, path, shape,
                     "give one sample, with its axes in the input's order; --data takes many");
    if (sheet)
        t = read_sheet_rows(context, sheet, 0, sheet->rows);
    return (Reading){reshaped(context->arena, t, shape), provenance_of(sheet), NO_AXIS, path.file};
}

static const Datum *datum_of(Arena *arena, const OnnxValue *input, const Tensor *t)
{
    Datum *datum = NEW(arena, Datum);

    datum->holder = input->type.holder;
    list_add(arena, &datum->tensors, t);
    return datum;
}

const Datum *read_sample_file(Context *context, const Model *model, const OnnxValue *input,
                              const char *path)
{
    if (input->type.holder != HOLDS_TENSOR)
        return read_input(context, input, path);

    Intake intake = new_intake(context, model, input);
    Reading reading = read_whole(context, &intake, parse_data_path(context->arena, path));
    return datum_of(context->arena, input, scale_reading(context, &intake, reading));
}

/* The first axis counts the samples, unless the whole of it can only be one. */
static void open_rows(Context *context, Source *s)
{
    s->sheet = s->path.format == FORMAT_CSV ? open_data_sheet(context, s->path) : NULL;
    s->array = s->sheet ? NULL : open_npy(context, s->path.file, chosen_array(context, s->path));

    bool (*fit)(Context *, const Intake *, Shape *) = s->sheet ? fit_table_shape : fit_shape;
    Shape given = s->sheet ? sheet_shape(s->sheet) : npy_shape(s->array), whole = given;
    if (!most_elements(given))
        fail(context, "%s holds no samples\nhelp: give a few hundred typical inputs",
             quoted(context->arena, s->path.file));
    s->shape = given.rank ? remove_dim(given, 0) : given;
    if (given.rank && fit(context, &s->intake, &s->shape)) {
        s->count = given.dims[0].constant;
        return;
    }
    if (!fit(context, &s->intake, &whole))
        refuse_shape(context, &s->intake, s->path, given,
                     s->sheet ? "give each sample a row"
                              : "its first axis must count the samples, and the others be the "
                                "input's, in the same order");
    s->sheet = NULL;
    s->array = NULL;
}

Source *open_source(Context *context, const Model *model, const OnnxValue *input, const char *path)
{
    Source *s = NEW(context->arena, Source);

    s->intake = new_intake(context, model, input);
    s->path = parse_data_path(context->arena, path);
    s->count = 1;
    if (is_folder(path)) {
        s->listing = list_samples(context, path);
        s->count = s->listing.files.count;
    } else if (s->path.format != FORMAT_IMAGE && s->path.format != FORMAT_SOUND &&
               s->path.format != FORMAT_PB) {
        open_rows(context, s);
    }
    return s;
}

static void require_finite(Context *context, const Source *s, Reading r, int64_t index)
{
    Arena *arena = context->arena;

    for (int64_t i = 0, n = is_float(r.tensor->type) ? tensor_count(r.tensor) : 0; i < n; i++)
        if (!isfinite(tensor_number(r.tensor, i)))
            fail(context, "%s%s holds %s\nhelp: remove it, or mend it",
                 s->array ? format(arena, "sample %" PRId64 " of ", index) : "",
                 quoted(arena, r.path), element_text(arena, r.tensor, i));
}

static Reading read_row(Context *context, const Source *s, int64_t index)
{
    const Tensor *row = s->sheet ? read_sheet_rows(context, s->sheet, index, 1)
                                 : read_npy_row(context, s->array, index);

    return (Reading){reshaped(context->arena, row, s->shape), provenance_of(s->sheet), NO_AXIS,
                     s->path.file};
}

const Datum *read_source(Context *context, Source *s, int64_t index)
{
    const OnnxValue *input = s->intake.input;
    const Words *files = &s->listing.files;
    DataPath path = files->count ? parse_data_path(context->arena, files->items[index]) : s->path;

    if (!s->array && !s->sheet && input->type.holder != HOLDS_TENSOR)
        return read_input(context, input, path.file);

    Reading reading =
        s->array || s->sheet ? read_row(context, s, index) : read_whole(context, &s->intake, path);
    require_finite(context, s, reading, index);
    return datum_of(context->arena, input, scale_reading(context, &s->intake, reading));
}
