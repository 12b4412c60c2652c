#include "driver/cases/case_folder.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "driver/cases/case_settings.h"
#include "driver/cases/inputs.h"
#include "driver/options/settings.h"
#include "frontend/data/data_file.h"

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

static void close_folder(void *listing)
{
    closedir(listing);
}

static bool is_numbered(const char *name, const char *stem, const char *ending)
{
    const char *number = starts_with(name, stem) ? name + strlen(stem) : "";
    size_t digits = strspn(number, "0123456789");

    return digits && streq(number + digits, ending);
}

static int by_number(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;

    return strlen(a) == strlen(b) ? strcmp(a, b) : (int)strlen(a) - (int)strlen(b);
}

/* The paths of the entries named STEM<number>ENDING, in the order of their numbers, which may have
 * gaps. With no stem, those of all entries. */
static Paths list_folder(Arena *arena, const char *folder, const char *stem, const char *ending)
{
    Arena *passing = inner_arena(arena);
    DIR *listing = opendir(folder);
    Paths paths = {0};

    if (listing)
        arena_defer(passing, close_folder, listing);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (!stem || is_numbered(entry->d_name, stem, ending))
            list_add(arena, &paths, path_join(arena, folder, entry->d_name));
    arena_free(passing);
    if (paths.count)
        qsort(paths.items, (size_t)paths.count, sizeof *paths.items, by_number);
    return paths;
}

static void report_unused(Context *context, const char *path)
{
    report(context, SEVERITY_WARNING,
           "%s is not used\nhelp: a data set has an input_K.pb for each input, and an output_K.pb "
           "for each output",
           quoted(context->arena, path));
}

static void report_misnamed_files(Context *context, const char *folder)
{
    Paths paths = list_folder(context->arena, folder, NULL, NULL);

    for (int i = 0; i < paths.count; i++) {
        const char *name = path_name(paths.items[i]);
        if ((ends_with(name, ".pb") || ends_with(name, ".npy")) && *name != '.' &&
            !is_numbered(name, "input_", ".pb") && !is_numbered(name, "output_", ".pb"))
            report_unused(context, paths.items[i]);
    }
}

/* `role` is "input" or "output". Returns whether the data set leaves out that side of the state. */
static bool find_files(Context *context, const char *folder, const char *role, Slot *slots,
                       int count)
{
    Arena *arena = context->arena;
    const PairOptions *states = &context->options->states;
    bool gives_state = false;

    for (int i = 0; i < count; i++)
        for (const PairOption *s = states->items; s && s < LIST_END(*states); s++)
            if (streq(slots[i].name, streq(role, "input") ? s->left : s->right))
                slots[i].need = NEED_STATE;

    Paths files = list_folder(arena, folder, format(arena, "%s_", role), ".pb");
    Paths left = fill_slots(context, slots, count, files);
    for (int i = 0; i < left.count; i++)
        report_unused(context, left.items[i]);
    for (int i = 0; i < count; i++)
        gives_state |= slots[i].need == NEED_STATE && slots[i].path;
    for (int i = 0; i < count; i++)
        if (!slots[i].path &&
            (slots[i].need == NEED_REQUIRED || (slots[i].need == NEED_STATE && gives_state)))
            fail(context, "%s has no file for %s %s\nhelp: add %s_%d.pb", quoted(arena, folder),
                 role, quoted(arena, slots[i].name), role, i);
    return states->count && !gives_state;
}

/* Files are matched to all the model's outputs, with those that --output drops. */
static void read_expected(Context *context, const Model *model, DataSet *set)
{
    const OnnxValues *kept = &model->graph->outputs;
    const Words *names = &model->declared_outputs;
    Slot *slots = NEW_ARRAY(context->arena, Slot, names->count);

    for (int i = 0; i < names->count; i++)
        slots[i].name = names->items[i];
    find_files(context, set->folder, "output", slots, names->count);
    for (int i = 0, k = 0; i < names->count && k < kept->count; i++) {
        if (!streq(slots[i].name, kept->items[k]->name))
            continue;
        if (slots[i].path) {
            Datum datum = read_datum(context, slots[i].path, kept->items[k]->type.holder);
            set->expected[k] = arena_copy(context->arena, &datum, 1, sizeof datum);
        }
        k++;
    }
}

static DataSet read_data_set(Context *context, const Model *model, const char *folder)
{
    static const Datum not_given = {.is_absent = true};
    Arena *arena = context->arena;
    const OnnxGraph *g = model->graph;
    DataSet set = {folder, constant_facts(context, model),
                   .expected = NEW_ARRAY(arena, const Datum *, g->outputs.count)};
    Slot *inputs = input_slots(context, model);

    report_misnamed_files(context, folder);
    set.carries_state = find_files(context, folder, "input", inputs, g->declared_inputs.count);
    read_slots(context, model, inputs, set.facts);
    for (int i = 0; set.carries_state && i < g->inputs.count; i++)
        if (next_state(context, model, i) >= 0)
            set.facts[i].sample = &not_given;
    read_expected(context, model, &set);
    return set;
}

int next_state(const Context *context, const Model *model, int input)
{
    const PairOptions *states = &context->options->states;
    const OnnxGraph *g = model->graph;

    for (int s = 0; s < states->count; s++)
        for (int i = 0; i < g->outputs.count; i++)
            if (streq(states->items[s].left, g->inputs.items[input]->name) &&
                streq(states->items[s].right, g->outputs.items[i]->name))
                return i;
    return -1;
}

Case read_case(Context *context, Model *model, const char *folder)
{
    Arena *arena = context->arena;
    const cJSON *settings = read_settings(context, path_join(arena, folder, "data.json"));
    Paths sets = list_folder(arena, folder, "test_data_set_", "");
    Case c = {.model = model};

    if (!sets.count)
        fail(context,
             "%s has no test_data_set_0\nhelp: put input_0.pb and output_0.pb in a folder "
             "of that name, or have onnxc-make-case write them",
             quoted(arena, folder));
    for (int i = 0; i < sets.count; i++)
        list_add(arena, &c.sets, read_data_set(context, model, sets.items[i]));
    for (int i = 0; i < sets.count; i++)
        add_defaults(context, model, c.sets.items[i].facts);
    c.tolerances = read_tolerances(context, &c, settings);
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
