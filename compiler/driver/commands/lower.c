/* The lower command. */
#include "lower/lower.h"
#include "driver/pipeline.h"
#include "driver/session.h"

typedef struct {
    Context *context;
    const Model *model;
} RankSearch;

static bool lacks_rank(const OnnxGraph *graph, int output)
{
    return graph->outputs.items[output]->type.holder == HOLDS_TENSOR &&
           graph->output_declarations[output]->rank < 0;
}

static void find_ranks(void *data)
{
    const RankSearch *search = data;
    Context *context = search->context;
    OnnxGraph *graph = search->model->graph;
    InputFacts *facts = NEW_ARRAY(context->arena, InputFacts, graph->inputs.count);
    Module *m = new_module(context);
    bool is_tied_to_samples;

    m->evaluator = (Evaluator){evaluate_constants, m};

    Interface interface = decompose_model(m, search->model, facts, &is_tied_to_samples);
    for (int port = 0, i = 0; port < interface.outputs.count; port++) {
        if (interface.outputs.items[port].part != PART_ELEMENTS)
            continue;
        if (lacks_rank(graph, i))
            ((Declaration *)graph->output_declarations[i])->rank =
                m->main->outputs.items[port]->shape.rank;
        i++;
    }
}

/* ONNX's checker wants at least a rank for each output. Decomposition finds it, if the inputs'
 * sizes are known. */
static void declare_ranks(Context *context, const Model *model)
{
    const OnnxGraph *graph = model->graph;
    Context quiet = *context;
    bool has_searched = false;

    quiet.deliver = NULL;
    for (int i = 0; i < graph->outputs.count; i++) {
        if (lacks_rank(graph, i) && !has_searched) {
            attempt(&quiet, find_ranks, &(RankSearch){&quiet, model});
            has_searched = true;
        }
        if (lacks_rank(graph, i))
            report(context, SEVERITY_WARNING,
                   "output %s has no shape, which onnx.checker asks for\n"
                   "help: give the inputs' sizes with --dim or --shape, and onnxc can add its rank",
                   quoted(context->arena, graph->outputs.items[i]->name));
    }
}

static void lower(Context *context, const Request *request)
{
    Model *model = load_model(context, request->subject);

    find_exact_forms(context, model, SEVERITY_ERROR);
    if (context->errors)
        give_up(context);
    declare_ranks(context, model);
    export_model(context, model, request->output);
}

onnxc_status onnxc_lower(onnxc_session *session, const char *model, const char *output)
{
    return perform(session, lower, (Request){.subject = model, .output = output});
}
