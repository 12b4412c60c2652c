#include "driver/cases/case_folder.h"

#include <cjson/cJSON.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "driver/cases/inputs.h"
#include "driver/options/settings.h"
#include "frontend/data/data_file.h"

static void delete_json(void *json)
{
    cJSON_Delete(json);
}

/* NULL if there is no such file. */
static const cJSON *read_settings(Context *context, const char *path)
{
    if (!path_exists(path))
        return NULL;

    const char *text = (const char *)read_file(context, path).data, *end = text;
    cJSON *json = cJSON_ParseWithOpts(text, &end, true);
    arena_defer(context->arena, delete_json, json);
    if (!json)
        fail(context,
             "%s is not valid JSON from %s on\nhelp: JSON has no comments, trailing commas or NaN",
             quoted(context->arena, path),
             *end ? quoted(context->arena, format(context->arena, "%.20s", end)) : "its end");
    if (!cJSON_IsObject(json))
        fail(context,
             "%s is not a JSON object\nhelp: write it as {\"rtol\": 0.001, \"atol\": 1e-5}",
             quoted(context->arena, path));
    return json;
}

static double number_setting(Context *context, const cJSON *item, double otherwise)
{
    if (item && (!cJSON_IsNumber(item) || item->valuedouble < 0))
        fail(context, "in data.json, %s must be a number, and not negative",
             quoted(context->arena, item->string ? item->string : ""));
    return item ? item->valuedouble : otherwise;
}

static DataSet read_data_set(Context *context, const Model *model, const char *folder)
{
    Arena *arena = context->arena;
    const OnnxGraph *g = model->graph;
    DataSet set = {folder, constant_facts(context, model),
                   NEW_ARRAY(arena, Datum, g->outputs.count)};

    for (int i = 0; i < g->inputs.count; i++)
        if (!set.facts[i].constant)
            set.facts[i].sample =
                read_input(context, g->inputs.items[i], format(arena, "%s/input_%d.pb", folder, i));
    for (int i = 0; i < g->outputs.count; i++)
        set.expected[i] = read_datum(context, format(arena, "%s/output_%d.pb", folder, i),
                                     g->outputs.items[i]->type.holder);
    return set;
}

/* The least size that the data sets give a dimension, or -1 if none has it. */
static int64_t least_size(const Case *c, const char *name)
{
    const OnnxValues *inputs = &c->model->graph->inputs;
    int64_t least = -1;

    for (int s = 0; s < c->sets.count; s++) {
        for (int i = 0; i < inputs->count; i++) {
            const Declaration *declared = inputs->items[i]->declaration;
            const Datum *sample = c->sets.items[s].facts[i].sample;
            Shape shape =
                sample && sample->tensors.count ? sample->tensors.items[0]->shape : SCALAR_SHAPE;
            for (int axis = 0; axis < min64(declared->rank, shape.rank); axis++)
                if (declared->dims[axis].name && streq(declared->dims[axis].name, name))
                    least = least < 0 ? shape.dims[axis].constant
                                      : min64(least, shape.dims[axis].constant);
        }
    }
    return least;
}

/* The user's own --dim options come last, so they win. */
static void apply_bounds(Context *context, const Case *c, const cJSON *bounds)
{
    const Options *given = context->options;
    Options *options = own_options(context);

    memset(&options->dims, 0, sizeof options->dims);
    for (const cJSON *bound = cJSON_IsObject(bounds) ? bounds->child : NULL; bound;
         bound = bound->next) {
        int64_t high = scalar_of(TYPE_INT32, number_setting(context, bound, 0)).i,
                low = least_size(c, bound->string);
        if (low >= 0)
            list_add(context->arena, &options->dims,
                     ((DimOption){bound->string, min64(low, high), high, true}));
    }
    for (int i = 0; i < given->dims.count; i++)
        list_add(context->arena, &options->dims, given->dims.items[i]);
}

typedef LIST(const char *) Names;

static void close_folder(void *listing)
{
    closedir(listing);
}

static bool names_data_set(const char *name)
{
    static const char stem[] = "test_data_set_";
    const char *number = starts_with(name, stem) ? name + strlen(stem) : "";

    return *number && !number[strspn(number, "0123456789")];
}

static int by_number(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;

    return strlen(a) == strlen(b) ? strcmp(a, b) : (int)strlen(a) - (int)strlen(b);
}

/* In the order of their numbers, which may have gaps. */
static Names data_set_names(Context *context, const char *folder)
{
    Arena *arena = context->arena;
    DIR *listing = opendir(folder);
    Names names = {0};

    if (listing)
        arena_defer(arena, close_folder, listing);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (names_data_set(entry->d_name))
            list_add(arena, &names, format(arena, "%s", entry->d_name));
    if (!names.count)
        fail(context,
             "%s has no test_data_set_0\nhelp: put input_0.pb and output_0.pb in a folder "
             "of that name, or have onnxc-make-case write them",
             quoted(arena, folder));
    qsort(names.items, (size_t)names.count, sizeof *names.items, by_number);
    return names;
}

Case read_case(Context *context, Model *model, const char *folder)
{
    Arena *arena = context->arena;
    const cJSON *settings = read_settings(context, path_join(arena, folder, "data.json"));
    Names names = data_set_names(context, folder);
    Case c = {.model = model};

    c.tolerance.rtol =
        number_setting(context, cJSON_GetObjectItemCaseSensitive(settings, "rtol"), -1);
    c.tolerance.atol =
        number_setting(context, cJSON_GetObjectItemCaseSensitive(settings, "atol"), 1e-7);
    for (int i = 0; i < names.count; i++)
        list_add(arena, &c.sets,
                 read_data_set(context, model, path_join(arena, folder, names.items[i])));
    return c;
}

Case load_case(Context *context, const char *folder)
{
    Arena *arena = context->arena;

    if (!is_folder(folder))
        fail(context,
             "%s\nhelp: `onnxc-make-case MODEL FOLDER` writes one, with ONNX Runtime's outputs",
             path_exists(folder) ? "this is a file, but verify takes a case folder"
                                 : "there is no such case folder");

    Case c =
        read_case(context, load_model(context, path_join(arena, folder, "model.onnx")), folder);
    const cJSON *settings = read_settings(context, path_join(arena, folder, "data.json"));
    apply_bounds(context, &c, cJSON_GetObjectItemCaseSensitive(settings, "bounds"));
    return c;
}

Table reference_files(Context *context, const DataSet *set)
{
    Arena *arena = context->arena;
    const char *folder = path_join(arena, set->folder, "tensors");
    const cJSON *index = read_settings(context, path_join(arena, folder, "index.json"));
    Table files = {0};

    if (!index)
        fail(context,
             "--per-layer needs the reference's inner tensors\n"
             "help: `onnxc-make-case %s` adds them, from ONNX Runtime",
             quoted(arena, path_folder(arena, set->folder)));
    for (const cJSON *file = index->child; file; file = file->next)
        if (cJSON_IsString(file))
            table_set(arena, &files, file->string, path_join(arena, folder, file->valuestring));
    return files;
}
