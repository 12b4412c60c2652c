/* The verify command. */
#include "base/file.h"
#include "driver/cases/per_layer.h"
#include "driver/execute.h"
#include "driver/session.h"

static void verify_set(Context *context, const Case *c, const DataSet *set, Runner *runner,
                       double *largest_error)
{
    const OnnxValues *outputs = &c->model->graph->outputs;

    if (!runner_fits(context, runner, c->model, set->facts))
        *runner = prepare_runner(context, c->model, set->facts, TIME_NOTHING);

    const Datum *got = execute(context, runner, c->model, set->facts);
    for (int i = 0; i < outputs->count; i++) {
        const char *difference =
            compare_data(context->arena, &got[i], &set->expected[i], c->tolerance, largest_error);
        if (difference)
            report(context, SEVERITY_ERROR, "%s, output %s: %s", path_name(set->folder),
                   quoted(context->arena, outputs->items[i]->name), difference);
    }
}

static void verify(Context *context, const Request *request)
{
    Case c = load_case(context, request->subject);
    Runner runner = {0};
    double largest_error = 0;

    for (int s = 0; s < c.sets.count; s++)
        verify_set(context, &c, &c.sets.items[s], &runner, &largest_error);
    if (context->options->per_layer)
        verify_layers(context, &c, runner.program);

    const char *figures = board_figures(context, &runner);
    show(context,
         format(context->arena, "%s %s: largest error %.3g\n%s%s",
                context->errors ? "FAIL" : "ok  ", printable(context->arena, request->subject),
                largest_error, *figures ? "     " : "", figures));
}

onnxc_status onnxc_verify(onnxc_session *session, const char *case_folder)
{
    return perform(session, verify, (Request){.subject = case_folder});
}
