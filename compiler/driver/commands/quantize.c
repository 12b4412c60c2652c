/* The quantize command, and how its models are run. */
#include "quantize/quantize.h"

#include "driver/cases/inputs.h"
#include "driver/execute.h"
#include "driver/session.h"
#include "jit/process.h"

#define WORK_FOR_A_COMPILER 2e8 /* multiply-adds; libtcc's code does fewer before one has started \
                                 */

static const char *system_compiler(Context *context)
{
    const char *given = host_compiler(context->options);

    return given ? given : is_on_path(context->arena, "cc") ? "cc -O1" : NULL;
}

/* Of what the user asked for, only how to read the model applies to these runs. */
static const Options *options_for(Context *context, const Run *run)
{
    const Options *given = context->options;
    const char *cc =
        run->work < WORK_FOR_A_COMPILER ? host_compiler(given) : system_compiler(context);
    Options *options = arena_copy(context->arena, given, 1, sizeof *given);

    options->cc = cc;
    options->target = cc ? "native" : NULL;
    options->goal = GOAL_SPEED;
    options->store_weights = options->dump_ir = NULL;
    options->max_ram = options->max_flash = options->threads = options->states.count = 0;
    options->placement = (Placement){0};
    options->io_in_arena = true; /* there may be more outputs than a function can take */
    return options;
}

static void prepare_run(Context *context, Run *run, const InputFacts *facts)
{
    Context before = *context;

    run->program = NULL;
    arena_free(run->arena);
    context->arena = run->arena;
    context->options = options_for(context, run);
    context->is_quiet = true;

    Runner runner = prepare_runner(context, run->model, facts, TIME_NOTHING);
    runner.runs_often = true;
    run->program = arena_copy(run->arena, &runner, 1, sizeof runner);
    *context = before;
}

static const Datum *run_model(Context *context, Run *run, const InputFacts *facts)
{
    if (!run->program || !runner_fits(context, run->program, run->model, facts))
        prepare_run(context, run, facts);
    return execute(context, run->program, run->model, facts);
}

static void run_command(Context *context, const Request *request)
{
    Model *model = load_model(context, request->subject);
    Host host = {evaluate_constants, run_model, system_compiler(context) != NULL};

    quantize_model(context, &host, model, constant_facts(context, model), request->output);
}

onnxc_status onnxc_quantize(onnxc_session *session, const char *model, const char *output)
{
    return perform(session, run_command, (Request){.subject = model, .output = output});
}
