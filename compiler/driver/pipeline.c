#include "driver/pipeline.h"

#include <inttypes.h>

#include "lower/lower.h"
#include "opt/passes.h"
#include "select/select.h"

Model *load_model(Context *context, const char *path)
{
    show_progress(context, "reading the model");

    Model *model = import_model(context, path);
    bind_custom_operators(context, model);
    if (!check_model(context, model))
        give_up(context);
    if (dumps_after(context, "check"))
        show(context, model_text(context->arena, model));
    lower_model(context, model);
    if (dumps_after(context, "lower")) {
        find_exact_forms(context, model, SEVERITY_NOTE);
        show(context, model_text(context->arena, model));
    }
    return model;
}

static void report_stored_weights(const Module *m)
{
    const char *storage = m->context->options->store_weights;
    int64_t before = m->stored_weights.bytes_before, after = m->stored_weights.bytes_after;

    if (m->stored_weights.count)
        report(m->context, SEVERITY_NOTE,
               "storing weights as %s saves %" PRId64 " bytes of flash: %d tensors go from %" PRId64
               " bytes to %" PRId64,
               storage, before - after, m->stored_weights.count, before, after);
    else if (storage)
        report(m->context, SEVERITY_NOTE,
               "storing weights as %s saves no flash: the model has no large float32 weights",
               storage);
}

Program *compile_model(Context *context, const Model *model, Compilation *compilation)
{
    Module *m = new_module(context);

    m->evaluator = (Evaluator){evaluate_constants, m};
    show_progress(context, "compiling the model");

    Interface interface =
        decompose_model(m, model, compilation->facts, &compilation->is_tied_to_samples);
    if (dumps_after(context, "decompose"))
        show(context, graph_text(m->main));
    optimize(m->main);
    verify_graph(m->main);
    report_stored_weights(m);
    if (dumps_after(context, "optimize"))
        show(context, graph_text(m->main));

    const ProgramSettings *settings = &compilation->settings;
    schedule(m->main, settings->io_in_arena);
    if (context->options->goal == GOAL_RAM || compilation->room)
        fuse_rows(m->main, settings->io_in_arena, compilation->room, measure_kernel,
                  settings->target->isa);
    verify_graph(m->main);

    Program *program = plan_program(interface, *settings);
    if (dumps_after(context, "plan"))
        show(context,
             format(context->arena, "%s%s", graph_text(m->main), plan_text(program->plan)));
    return program;
}
