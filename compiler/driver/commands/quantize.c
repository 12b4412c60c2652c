/* The quantize command, and how its models are run. */
#include "quantize/quantize.h"

#include "driver/cases/inputs.h"
#include "driver/repeats.h"
#include "driver/session.h"

static const Datum *run_model(Context *context, Run *run, const InputFacts *facts)
{
    if (!run->program) {
        Repeat repeat = {run->model, probing_options(context, run->arena, run->work),
                         inner_arena(run->arena), .is_quiet = true};
        run->program = arena_copy(run->arena, &repeat, 1, sizeof repeat);
    }
    return run_again(context, run->program, facts);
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
