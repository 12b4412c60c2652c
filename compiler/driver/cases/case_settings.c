#include "driver/cases/case_settings.h"

#include <math.h>

#include "base/file.h"

static void delete_json(void *json)
{
    cJSON_Delete(json);
}

const cJSON *read_settings(Context *context, const char *path)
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

double number_setting(Context *context, const cJSON *item, double otherwise)
{
    if (item && (!cJSON_IsNumber(item) || item->valuedouble < 0))
        fail(context, "in data.json, %s must be a number, and not negative",
             quoted(context->arena, item->string ? item->string : ""));
    return item ? item->valuedouble : otherwise;
}

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static void report_unknown_keys(Context *context, const cJSON *object, const char *known)
{
    for (const cJSON *item = object ? object->child : NULL; item; item = item->next)
        if (!is_one_of(item->string, known))
            report(context, SEVERITY_WARNING,
                   "data.json has the unknown key %s\nhelp: the keys there are: %s",
                   quoted(context->arena, item->string), known);
}

static Tolerance tolerance_in(Context *context, const cJSON *object, Tolerance otherwise)
{
    const cJSON *drift = member(object, "drift");

    return (Tolerance){number_setting(context, member(object, "rtol"), otherwise.rtol),
                       number_setting(context, member(object, "atol"), otherwise.atol),
                       cJSON_IsNull(drift) ? INFINITY : number_setting(context, drift, 0)};
}

Extent expected_extent(const Case *c, int output)
{
    Extent extent = {NAN, NAN}; /* which fmin and fmax pass over */

    for (int s = 0; s < c->sets.count; s++) {
        const Datum *expected = c->sets.items[s].expected[output];
        for (int k = 0; expected && k < expected->tensors.count; k++) {
            const Tensor *t = expected->tensors.items[k];
            for (int64_t i = 0, count = is_string(t->type) ? 0 : tensor_count(t); i < count; i++)
                extent = (Extent){fmin(extent.low, tensor_number(t, i)),
                                  fmax(extent.high, tensor_number(t, i))};
        }
    }
    return isnan(extent.low) ? (Extent){0} : extent;
}

/* A shared atol above all of an output's values was meant for another, and would pass anything. */
static Tolerance share_tolerance(Context *context, const Case *c, int output, Tolerance shared)
{
    const OnnxValues *outputs = &c->model->graph->outputs;
    bool is_suspect = outputs->count > 1 && is_float(outputs->items[output]->type.elem);
    Extent extent = is_suspect ? expected_extent(c, output) : (Extent){0};
    double peak = fmax(-extent.low, extent.high);

    if (peak < 1e-3 || peak > shared.atol) /* tiny values may be nothing but rounding */
        return shared;
    report(context, SEVERITY_NOTE,
           "atol is above every value of output %s, which gets %.3g instead\n"
           "help: make the case again, or give it its own under \"outputs\" in data.json",
           quoted(context->arena, outputs->items[output]->name), peak / 4);
    shared.atol = peak / 4;
    return shared;
}

static void check_output_entries(Context *context, const Words *outputs, const cJSON *entries)
{
    for (const cJSON *entry = entries ? entries->child : NULL; entry; entry = entry->next) {
        bool is_known = false;
        if (!entry->string || !cJSON_IsObject(entry))
            fail(context, "in data.json, \"outputs\" must map names to objects\n"
                          "help: write it as {\"scores\": {\"atol\": 0.004}}");
        for (int i = 0; i < outputs->count; i++)
            is_known |= streq(outputs->items[i], entry->string);
        if (!is_known)
            report(context, SEVERITY_WARNING,
                   "data.json has a tolerance for %s, which is no output",
                   quoted(context->arena, entry->string));
        report_unknown_keys(context, entry, "rtol atol drift");
    }
}

Tolerance *read_tolerances(Context *context, const Case *c, const cJSON *settings)
{
    const OnnxValues *outputs = &c->model->graph->outputs;
    const cJSON *entries = member(settings, "outputs");
    Tolerance shared = tolerance_in(context, settings, (Tolerance){.rtol = -1, .atol = 1e-7});
    Tolerance *tolerances = NEW_ARRAY(context->arena, Tolerance, outputs->count);

    report_unknown_keys(context, settings, "rtol atol drift outputs bounds dims shapes");
    check_output_entries(context, &c->model->declared_outputs, entries);
    for (int i = 0; i < outputs->count; i++) {
        const cJSON *own = member(entries, outputs->items[i]->name);
        tolerances[i] =
            own ? tolerance_in(context, own, shared) : share_tolerance(context, c, i, shared);
    }
    return tolerances;
}
