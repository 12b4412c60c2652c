/* The verify command. */
#include <math.h>

#include "base/file.h"
#include "driver/cases/inputs.h"
#include "driver/cases/per_layer.h"
#include "driver/execute.h"
#include "driver/options/settings.h"
#include "driver/session.h"
#include "driver/streamed/expected.h"

typedef struct {
    Context *context;
    Case c;
    Runner runner;
    const Datum *outputs; /* of the last data set */
    double largest_error;
    bool has_drifted; /* an output is past its tolerance, but within its drift */
} Verification;

/* How the output differs, or NULL if it passes or is left to the layers. */
static const char *judge_output(Verification *v, int index, const Datum *expected)
{
    Arena *arena = v->context->arena;
    const Datum *got = &v->outputs[index];
    Tolerance tolerance = v->c.tolerances[index];
    const char *difference = compare_data(arena, got, expected, tolerance, &v->largest_error);

    if (!difference || tolerance.drift <= tolerance.atol)
        return difference;
    tolerance.atol = tolerance.drift;
    difference = isinf(tolerance.drift)
                     ? NULL
                     : compare_data(arena, got, expected, tolerance, &v->largest_error);
    v->has_drifted |= !difference;
    return difference;
}

static void verify_set(Verification *v, DataSet *set)
{
    Context *context = v->context;
    const Model *model = v->c.model;
    const OnnxValues *outputs = &model->graph->outputs;

    if (set->carries_state && v->outputs)
        carry_state(context, model, v->outputs, set->facts);
    if (!runner_fits(context, &v->runner, model, set->facts))
        v->runner = prepare_runner(context, model, set->facts, TIME_NOTHING);
    v->runner.continues_stream = true;
    v->runner.keeps_every_hop = expects_every_hop(v->runner.program, set->expected);
    v->outputs = execute(context, &v->runner, model, set->facts);
    drop_unfinished_frames(context, &v->runner, v->outputs, set->expected);
    for (int i = 0; i < outputs->count; i++) {
        const char *difference = set->expected[i] ? judge_output(v, i, set->expected[i]) : NULL;
        if (difference)
            report(context, SEVERITY_ERROR, "%s, output %s: %s", path_name(set->folder),
                   quoted(context->arena, outputs->items[i]->name), difference);
    }
}

static void show_detail(Context *context, const char *line)
{
    if (*line)
        show(context, format(context->arena, "     %s", line));
}

static void verify(Context *context, const Request *request)
{
    own_options(context)->keeps_capacities = true;

    Verification v = {context, .c = load_case(context, request->subject)};
    for (int s = 0; s < v.c.sets.count; s++)
        verify_set(&v, &v.c.sets.items[s]);
    if (context->options->per_layer || v.has_drifted)
        verify_layers(context, &v.c, v.runner.program, v.has_drifted);
    show(context,
         format(context->arena, "%s %s: largest error %.3g\n", context->errors ? "FAIL" : "ok  ",
                printable(context->arena, request->subject), v.largest_error));
    if (v.has_drifted)
        show_detail(context, "rounding builds up in this model, so it was judged layer by layer\n");
    show_detail(context, twins_used(context, &v.runner));
    show_detail(context, board_figures(context, &v.runner));
}

onnxc_status onnxc_verify(onnxc_session *session, const char *case_folder)
{
    return perform(session, verify, (Request){.subject = case_folder});
}
