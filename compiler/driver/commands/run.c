/* The run command. */
#include "driver/cases/inputs.h"
#include "driver/execute.h"
#include "driver/session.h"
#include "frontend/data/data_file.h"
#include "report/values.h"

static void write_outputs(Context *context, const OnnxValues *outputs, const Datum *data,
                          const char *folder)
{
    const char *extension = context->options->out_format ? context->options->out_format : "pb";
    OutputFile **files = NEW_ARRAY(context->arena, OutputFile *, outputs->count);

    make_folders(context, folder);
    for (int i = 0; i < outputs->count; i++) {
        const char *name = format(context->arena, "output_%d.%s", i, extension);
        files[i] = open_output(context, path_join(context->arena, folder, name));
        (streq(extension, "npy") ? write_npy : write_datum)(context, files[i], &data[i],
                                                            outputs->items[i]->name);
    }
    commit_outputs(context, files, outputs->count);
}

static void run(Context *context, const Request *request)
{
    const Model *model = load_model(context, request->subject);
    InputFacts *facts = constant_facts(context, model);

    if (context->options->out_format && !request->output)
        report(context, SEVERITY_WARNING, "--out-format writes nothing without --out-dir");
    add_given_samples(context, model, facts);

    Runner runner = prepare_runner(context, model, facts, TIME_NOTHING);
    const Interface *interface = &runner.program->interface;
    const Datum *data = execute(context, &runner, model, facts);
    if (request->output)
        write_outputs(context, &model->graph->outputs, data, request->output);
    for (int i = 0; i < interface->outputs.count; i++)
        if (interface->outputs.items[i].part == PART_ELEMENTS)
            show(context, datum_text(context->arena, &interface->outputs.items[i], data++));
    show(context, board_figures(context, &runner));
}

onnxc_status onnxc_run(onnxc_session *session, const char *model, const char *folder)
{
    return perform(session, run, (Request){.subject = model, .output = folder});
}
