#include "driver/pipeline.h"

#include <inttypes.h>

#include "driver/options/settings.h"
#include "driver/streamed/stream_options.h"
#include "lower/lower.h"
#include "opt/passes.h"
#include "select/select.h"
#include "stream/stream.h"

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
    expand_state_patterns(context, model);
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

static void report_unused_bf16(Context *context, const Target *target)
{
    if (!context->options->compute || computes_in_bf16(context->options, target))
        return;
    if (target->isa->floats.multiplies_bf16)
        report(context, SEVERITY_NOTE, "--compute bf16 changes nothing without --optimize speed");
    else
        report(context, SEVERITY_NOTE,
               "--compute bf16 changes nothing on target %s, which has no bf16 multiplies\n"
               "help: x86-avx512+bf16 has them; native takes them only on AMD's cores, since "
               "Intel's multiply as fast in float32",
               target->name);
}

/* The graph of one call. An endless signal is taken to be `hops` hops long. */
static Interface build_graph(Context *context, const Model *model, Compilation *compilation,
                             int64_t hops)
{
    Module *m = new_module(context);

    m->evaluator = (Evaluator){evaluate_constants, m};

    Interface interface =
        decompose_streamed(m, model, compilation->facts, hops, &compilation->is_tied_to_samples);
    if (dumps_after(context, "decompose"))
        show(context, graph_text(m->main));
    pair_states(&interface, &context->options->states);
    if (interface.stream_kind == STREAM_ENDLESS)
        prepare_endless(m->main);
    optimize(m->main);
    grow_states_in_place(&interface);
    if (interface.stream_kind)
        stream_in_time(&interface, hops);
    verify_graph(m->main);
    report_stored_weights(m);
    if (dumps_after(context, "optimize"))
        show(context, graph_text(m->main));
    return interface;
}

static void try_another_length(Context *context, const Model *model, Compilation *compilation,
                               const Interface *interface)
{
    Context quiet = *context;

    quiet.is_quiet = true;
    own_options(&quiet)->dump_ir = NULL;

    Interface longer = build_graph(&quiet, model, compilation, 2 * endless_hops(context->options));
    require_same_at_any_length(interface, &longer);
}

Program *compile_model(Context *context, const Model *model, Compilation *compilation)
{
    show_progress(context, "compiling the model");

    Interface interface = build_graph(context, model, compilation, endless_hops(context->options));
    Module *m = interface.graph->module;
    if (interface.stream_kind == STREAM_ENDLESS)
        try_another_length(context, model, compilation, &interface);

    const ProgramSettings *settings = &compilation->settings;
    report_unused_bf16(context, settings->target);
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
