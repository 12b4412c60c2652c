#include "driver/repeats.h"

#include "driver/budget.h"
#include "driver/cases/inputs.h"
#include "driver/execute.h"
#include "driver/options/settings.h"

#define WORK_FOR_A_COMPILER 5e7

const char *system_compiler(Context *context)
{
    const char *given = host_compiler(context->options);

    return given ? given : is_on_path(context->arena, "cc") ? "cc -O1" : NULL;
}

/* libtcc would be through with less work, in multiply-adds, before a compiler had finished. */
static const char *compiler_for(Context *context, double work)
{
    return work < WORK_FOR_A_COMPILER ? host_compiler(context->options) : system_compiler(context);
}

Options *probing_options(Context *context, Arena *arena, double work)
{
    Options *options = arena_copy(arena, context->options, 1, sizeof *options);
    Context on_host = *context;

    on_host.options = options;
    options->cc = options->board ? NULL : options->cc;
    options->cc = compiler_for(&on_host, work);
    options->target = options->cc ? "native" : NULL;
    options->goal = GOAL_SPEED;
    options->board = options->store_weights = options->compute = options->dump_ir = NULL;
    options->placement.banks.count = 0;
    options->max_ram = options->max_flash = options->threads = options->states.count = 0;
    options->placement = (Placement){0};
    options->io_in_arena = true; /* there may be more outputs than a function can take */
    return options;
}

/* The work is known only once the model is compiled, and libtcc has it loaded in no time. */
static void rebuild_if_long(Context *context, Runner *runner, int64_t runs)
{
    if (!runs || runner->firmware || host_compiler(context->options))
        return;

    int64_t macs = summarize(runner->program, estimated_sizes(runner->program)).macs;
    const char *cc = compiler_for(context, (double)macs * (double)runs);
    if (cc) {
        own_options(context)->cc = cc;
        runner->entry = load_with_compiler(context, runner->program, cc, TIME_NOTHING);
    }
}

static void prepare(Context *context, Repeat *repeat, const InputFacts *facts)
{
    Context before = *context;

    if (++repeat->compilations == 2 && !repeat->is_quiet && repeat->runner &&
        !repeat->runner->is_tied_to_samples)
        report(context, SEVERITY_NOTE,
               "the model is compiled again for each size of sample\n"
               "help: bounds, as in --dim length=1..48000, have it compiled once");
    context->is_quiet |= repeat->is_quiet || repeat->runner;
    repeat->runner = NULL;
    arena_free(context->arena = repeat->arena);
    context->options = repeat->options;

    Runner runner = prepare_runner(context, repeat->model, facts, TIME_NOTHING);
    rebuild_if_long(context, &runner,
                    repeat->compilations > 1 ? min64(repeat->runs, 1) : repeat->runs);
    runner.runs_often = repeat->options->threads <= 1;
    repeat->runner = arena_copy(repeat->arena, &runner, 1, sizeof runner);
    repeat->compiler = host_compiler(context->options) ? host_compiler(context->options) : "libtcc";
    *context = before;
}

const Datum *run_again(Context *context, Repeat *repeat, const InputFacts *facts)
{
    if (!repeat->runner || !runner_fits(context, repeat->runner, repeat->model, facts))
        prepare(context, repeat, facts);
    return execute(context, repeat->runner, repeat->model, facts);
}

const Datum *run_on(Context *context, Repeat *repeat, const InputFacts *facts)
{
    const Model *model = repeat->model;
    InputFacts *all =
        arena_copy(context->arena, facts, (size_t)model->graph->inputs.count, sizeof *facts);
    bool has_state = repeat->runner && context->options->states.count;

    carry_state(context, model, has_state ? last_outputs(context, repeat->runner, model) : NULL,
                all);
    return run_again(context, repeat, all);
}
