/* The steps, in order. */
#include "quantize/quantize.h"

#include "lower/lower.h"
#include "quantize/calibrate/calibrate.h"
#include "quantize/measure/measure.h"
#include "quantize/prepare/prepare.h"
#include "quantize/write.h"
#include "samples/matching.h"

static void refuse_quantized(void *data, OnnxGraph *graph)
{
    Context *context = data;

    for (int i = 0; i < graph->nodes.count; i++) {
        const OnnxNode *node = graph->nodes.items[i];
        if (starts_with(node->origin.op_type, "QLinear") ||
            is_one_of(node->origin.op_type,
                      "QuantizeLinear DequantizeLinear DynamicQuantizeLinear MatMulInteger "
                      "ConvInteger MatMulNBits Quant BipolarQuant")) {
            context->origin = &node->origin;
            fail(context, "the model is quantised already\nhelp: compile it as it is, or quantise "
                          "the float model that it came from");
        }
    }
}

static int place_of(Context *context, const OnnxValues *values, const char *name, const char *kind)
{
    for (int i = 0; i < values->count; i++)
        if (streq(values->items[i]->name, name) && values->items[i]->type.holder == HOLDS_TENSOR)
            return i;
    fail(context, "--state names %s, which is not an %s\nhelp: the %ss are: %s",
         quoted(context->arena, name), kind, kind, input_names(context->arena, values));
}

static void find_feedback(Job *job)
{
    const OnnxGraph *graph = job->draft->model->graph;
    const PairOptions *states = &job->context->options->states;

    for (int i = 0; i < states->count; i++) {
        int input = place_of(job->context, &graph->inputs, states->items[i].left, "input");
        int output = place_of(job->context, &graph->outputs, states->items[i].right, "output");
        list_add(job->arena, &job->feedback, ((Feedback){input, output}));
    }
}

typedef struct {
    Job *job;
    const char *name;
    bool is_found;
} Exclusion;

static void exclude_named(void *data, OnnxGraph *graph)
{
    Exclusion *e = data;

    for (int i = 0; i < graph->nodes.count; i++) {
        const OnnxNode *node = graph->nodes.items[i];
        const OnnxValue *y = first_output(node);
        if (streq(node->origin.name, e->name) || streq(node->origin.op_type, e->name) ||
            (y && streq(y->name, e->name))) {
            exclude_node(e->job, node);
            e->is_found = true;
        }
    }
}

static void find_excluded(Job *job)
{
    for (int i = 0; i < job->options->excluded.count; i++) {
        Exclusion e = {job, job->options->excluded.items[i], false};
        for_each_graph(job->draft->model->graph, exclude_named, &e);
        if (!e.is_found)
            fail(job->context,
                 "--exclude names %s, which is no node, operator or tensor of the model\n"
                 "help: `onnxc check --dump-ir check` lists them",
                 quoted(job->arena, e.name));
    }
}

static void start_job(Job *job, const Model *model, const InputFacts *constants)
{
    Context *context = job->context;
    Options *options = arena_copy(job->arena, context->options, 1, sizeof *options);
    const QuantizeOptions *asked = job->options;

    if ((asked->pixel_mean.count || asked->pixel_std.count) &&
        !(asked->input_type && streq(asked->input_type, "uint8")))
        fail(context, "--pixel-mean and --pixel-std make the model take a camera's bytes\nhelp: "
                      "pass --input-type uint8 with them");
    for_each_graph(model->graph, refuse_quantized, context);
    context->options = options;
    job->draft = new_draft(context, model);
    fix_inputs(job->draft, options, constants);
    job->output_count = model->graph->outputs.count;
    find_feedback(job);
    find_excluded(job);
    choose_judged(job);
    remove_unused(job->draft);
    job->original = finish_draft(new_draft(context, job->draft->model));
    job->samples =
        open_samples(context, job->original,
                     NEW_ARRAY(job->arena, InputFacts, job->original->graph->inputs.count));
    read_sample(context, job->samples, 0); /* for its notes, since later readings are quiet */
}

static void prepare(Job *job)
{
    show_progress(job->context, "preparing the model");
    widen_floats(job);
    finish_draft(job->draft);
    raise_opset(job->draft, QDQ_OPSET);
    finish_draft(job->draft);
    fold_constants(job);
    expand_recurrences(job);
    expand_attention(job);
    finish_draft(job->draft);
    fold_constants(job);
    tidy_layers(job);
    tidy_normalizations(job);
    fold_camera(job);
}

static bool has_integer_unit(const Plan *plan)
{
    for (int i = 0; i < plan->units.count; i++)
        if (plan->units.items[i]->is_integer)
            return true;
    return false;
}

static bool holds_layer(const OnnxNode *node)
{
    for (int k = 0; k < node->attributes.count; k++) {
        const OnnxGraph *graph = node->attributes.items[k].graph;
        for (int i = 0; graph && i < graph->nodes.count; i++)
            if (holds_layer(graph->nodes.items[i]))
                return true;
    }
    return is_operator(node, "Conv ConvTranspose Gemm MatMul RNN GRU LSTM Attention Einsum");
}

/* Heavy nodes that have no integer form would otherwise stay slow in silence. */
static void warn_of_float_layers(const Job *job, const Plan *plan)
{
    for (int i = 0; i < plan->units.count; i++) {
        const OnnxNode *node = plan->units.items[i]->nodes.items[0];
        if (plan->units.items[i]->role != ROLE_FLOAT || is_excluded(job, node) ||
            !holds_layer(node))
            continue;
        job->context->origin = &node->origin;
        report(job->context, SEVERITY_WARNING, "%s",
               is_operator(node, "If") ? "the layers in its branches stay in float\nhelp: decide "
                                         "its condition, with --const and --shape"
               : has_subgraph(node) ? "the layers in its body stay in float\nhelp: export the loop "
                                      "unrolled, or as a Scan"
                                    : "this form of it stays in float\nhelp: docs/quantizing.md "
                                      "lists what runs in integers");
        job->context->origin = NULL;
    }
}

void quantize_model(Context *context, const Host *host, const Model *model,
                    const InputFacts *constants, const char *output)
{
    Job job = {context, context->arena, &context->options->quantize, .host = host};

    start_job(&job, model, constants);
    prepare(&job);

    Plan *plan = make_plan(&job);
    for (int i = 0; i < plan->units.count; i++)
        job.work += plan->units.items[i]->work;
    job.work = job.work > 1 ? job.work : 1;
    warn_of_float_layers(&job, plan);
    if (!has_integer_unit(plan))
        fail(context, "no layer of it can run in integers\nhelp: quantising needs a float32 Conv, "
                      "Gemm, MatMul or recurrent layer; compile this model as it is");
    equalize_channels(&job, plan);
    calibrate(&job, plan);

    Verdict verdict = choose_widths(&job, plan);
    if (!has_integer_unit(plan))
        fail(context,
             "to reach an SNR of %g dB, every layer must stay in float\nhelp: check that the "
             "samples are typical, or lower --min-snr",
             least_snr(&job));

    Model *result = write_qdq(&job, plan, PORTS_AS_ASKED)->model;
    find_exact_forms(context, result, SEVERITY_ERROR);
    if (context->errors)
        give_up(context);
    export_model(context, result, output);
    show_account(&job, plan, verdict);
}
