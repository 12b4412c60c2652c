/* The run command. */
#include "driver/cases/inputs.h"
#include "driver/execute.h"
#include "driver/repeats.h"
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

static void give_outputs(Context *context, const Model *model, const Runner *runner,
                         const Datum *data, const char *folder)
{
    const Interface *interface = &runner->program->interface;

    if (folder)
        write_outputs(context, &model->graph->outputs, data, folder);
    for (int i = 0; i < interface->outputs.count; i++)
        if (interface->outputs.items[i].part == PART_ELEMENTS)
            show(context, datum_text(context->arena, &interface->outputs.items[i], data++));
}

static void run_each(Context *context, const Model *model, const Samples *samples,
                     const char *folder)
{
    Arena *lasting = context->arena, *passing = inner_arena(lasting);
    Repeat repeat = {model, context->options, inner_arena(lasting), .runs = sample_count(samples)};

    for (int64_t i = 0; i < sample_count(samples); i++) {
        arena_free(context->arena = passing);

        const Datum *data = run_on(context, &repeat, read_sample(context, samples, i));
        show(context,
             format(passing, "%s\n", printable(passing, sample_name(passing, samples, i))));
        give_outputs(context, model, repeat.runner, data,
                     folder ? path_join(passing, folder, format(passing, "%lld", (long long)i))
                            : NULL);
    }
    context->arena = lasting;
    show(context, board_figures(context, repeat.runner));
}

static void run(Context *context, const Request *request)
{
    const Model *model = load_model(context, request->subject);
    InputFacts *facts = constant_facts(context, model);

    if (context->options->out_format && !request->output)
        report(context, SEVERITY_WARNING, "--out-format writes nothing without --out-dir");
    if (gives_many_samples(context, model)) {
        run_each(context, model, open_given_samples(context, model, facts), request->output);
        return;
    }
    add_given_samples(context, model, facts);

    Runner runner = prepare_runner(context, model, facts, TIME_NOTHING);
    runner.keeps_every_hop = true;
    give_outputs(context, model, &runner, execute(context, &runner, model, facts), request->output);
    show(context, board_figures(context, &runner));
}

onnxc_status onnxc_run(onnxc_session *session, const char *model, const char *folder)
{
    return perform(session, run, (Request){.subject = model, .output = folder});
}
