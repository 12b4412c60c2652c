/* The model is cut after each layer: the tensor there becomes an output, and its readers get the
 * reference's values through a new input. Each layer is thus judged alone, and rounding in one is
 * not blamed on the next. */
#include "driver/cases/per_layer.h"

#include <math.h>
#include <string.h>

#include "driver/budget.h"
#include "driver/execute.h"
#include "driver/layer_outputs.h"
#include "driver/options/settings.h"
#include "frontend/data/data_file.h"
#include "report/columns.h"

#define REMAKE_HELP "help: write the reference's tensors again, with onnxc-make-case"

typedef struct {
    OnnxValue *value;
    int layer;           /* the index of the last that works on it */
    OnnxValue *stand_in; /* NULL where readers keep the computed value */
    Datum reference;     /* in the data set at hand */
    double largest_error, allowed_error;
    const char *difference; /* the first that is too large */
    const char *step_off;   /* integers: the first of any size */
} Cut;

typedef struct {
    Context *context;
    Model *model;
    Table aliases; /* from a tensor's name to an Identity of it, as ends an inlined function */
    Table cuts;    /* by tensor name */
    LIST(Cut *) in_order;
    Runner runner; /* of the model as cut */
} Dissection;

static void index_aliases(Dissection *d)
{
    const OnnxGraph *g = d->model->graph;

    for (int i = 0; i < g->nodes.count; i++)
        if (streq(g->nodes.items[i]->origin.op_type, "Identity"))
            table_set(d->context->arena, &d->aliases, node_input(g->nodes.items[i], 0)->name,
                      g->nodes.items[i]);
}

/* `value` under a name that the reference has, or NULL. */
static OnnxValue *in_reference(const Dissection *d, const Table *files, OnnxValue *value)
{
    while (value && !table_get(files, value->name)) {
        const OnnxNode *alias = table_get(&d->aliases, value->name);
        value = alias ? alias->outputs.items[0] : NULL;
    }
    return value;
}

static void add_cut(Dissection *d, OnnxValue *value, int layer)
{
    Arena *arena = d->context->arena;

    if (!value || !value->producer || value->type.holder != HOLDS_TENSOR ||
        table_get(&d->cuts, value->name))
        return;

    Cut *cut = arena_copy(arena, &(Cut){value, .layer = layer}, 1, sizeof(Cut));
    table_set(arena, &d->cuts, value->name, cut);
    list_add(arena, &d->in_order, cut);
}

static void find_cuts(Dissection *d, const Layers *layers, const Table *files)
{
    LayerOutputs outputs = find_layer_outputs(d->context->arena, d->model, layers);

    for (int i = 0; i < outputs.count; i++)
        add_cut(d, in_reference(d, files, outputs.items[i].value), outputs.items[i].layer);
}

static bool is_quantized(ElemType type)
{
    return is_integer(type) && type_bits(type) <= 16;
}

/* Wide integers are often shapes, which can't be inputs. Being exact, they need no stand-in. */
static void add_stand_in(Dissection *d, Cut *cut)
{
    Arena *arena = d->context->arena;
    OnnxType type = cut->value->type;

    if (!is_float(type.elem) && !is_quantized(type.elem))
        return;
    cut->stand_in = new_onnx_value(arena, d->model, format(arena, "%s'", cut->value->name));
    cut->stand_in->type = type;
    cut->stand_in->declaration =
        arena_copy(arena, &(Declaration){type, .rank = -1}, 1, sizeof(Declaration));
    list_add(arena, &d->model->graph->inputs, cut->stand_in);
}

/* The cuts come after the model's own inputs and outputs. */
static void cut_model(Dissection *d)
{
    OnnxGraph *g = d->model->graph;

    for (int i = 0; i < d->in_order.count; i++) {
        list_add(d->context->arena, &g->outputs, d->in_order.items[i]->value);
        add_stand_in(d, d->in_order.items[i]);
    }
    for (int i = 0; i < g->nodes.count; i++) {
        const OnnxValues *inputs = &g->nodes.items[i]->inputs;
        for (OnnxValue **v = inputs->items; v < LIST_END(*inputs); v++) {
            const Cut *cut = *v ? table_get(&d->cuts, (*v)->name) : NULL;
            if (cut && cut->stand_in && cut->value == *v)
                *v = cut->stand_in;
        }
    }
}

/* Reads each cut's reference, and returns the cut model's inputs. */
static const InputFacts *read_references(const Dissection *d, const DataSet *set)
{
    Arena *arena = d->context->arena;
    Table files = reference_files(d->context, set);
    int unset = d->model->graph->inputs.count;
    InputFacts *facts = NEW_ARRAY(arena, InputFacts, unset);

    for (int i = d->in_order.count - 1; i >= 0; i--) {
        Cut *cut = d->in_order.items[i];
        const char *path = table_get(&files, cut->value->name);
        if (path)
            cut->reference = read_datum(d->context, path, HOLDS_TENSOR);
        if (!path || cut->reference.tensors.items[0]->type != cut->value->type.elem)
            fail(d->context, "%s has no %s tensor %s\n" REMAKE_HELP, quoted(arena, set->folder),
                 type_name(cut->value->type.elem), quoted(arena, cut->value->name));
        if (cut->stand_in)
            facts[--unset].sample = &cut->reference;
    }
    memcpy(facts, set->facts, sizeof *facts * (size_t)unset);
    return facts;
}

/* A case's own tolerances are for its outputs, whose scale may be quite another. */
static Tolerance layer_tolerance(const Tensor *t)
{
    int64_t count = tensor_count(t);
    double squares = 0;

    if (!is_float(t->type))
        return (Tolerance){.atol = is_quantized(t->type)};
    for (int64_t i = 0; i < count; i++)
        if (fabs(tensor_number(t, i)) < 1e30) /* a mask's stand-in for infinity is no guide */
            squares += pow(tensor_number(t, i), 2);

    double rtol = fmax(1e-3, ldexp(4, -type_info(t->type)->significand_bits));
    return (Tolerance){.rtol = rtol, .atol = rtol * sqrt(squares / (double)max64(count, 1))};
}

static void judge_cut(Arena *arena, Cut *cut, const Datum *got, const DataSet *set)
{
    Tolerance tolerance = layer_tolerance(cut->reference.tensors.items[0]);
    const char *difference =
        compare_data(arena, got, &cut->reference, tolerance, &cut->largest_error);
    const char *where =
        format(arena, "%s, tensor %s", path_name(set->folder), quoted(arena, cut->value->name));

    cut->allowed_error = fmax(cut->allowed_error, tolerance.atol);
    if (difference && !cut->difference)
        cut->difference = format(arena, "%s: %s", where, difference);
    if (is_quantized(cut->value->type.elem) && cut->largest_error && !cut->step_off)
        cut->step_off =
            format(arena, "%s: %s", where,
                   compare_data(arena, got, &cut->reference, (Tolerance){0}, &cut->largest_error));
}

static void run_set(Dissection *d, const DataSet *set)
{
    Context *context = d->context;
    const InputFacts *facts = read_references(d, set);

    context->is_quiet = true;
    if (!runner_fits(context, &d->runner, d->model, facts))
        d->runner = prepare_runner(context, d->model, facts, TIME_NOTHING);
    context->is_quiet = false;

    const Datum *got = execute(context, &d->runner, d->model, facts) +
                       d->model->graph->outputs.count - d->in_order.count;
    for (int i = 0; i < d->in_order.count; i++)
        judge_cut(context->arena, d->in_order.items[i], &got[i], set);
}

static void show_cuts(const Dissection *d, const Summary *s)
{
    Arena *arena = s->arena;
    Columns table = {arena, .alignments = "rlllrrl"};
    Text text = new_text(arena);

    add_row(&table, "#", "operators", "node", "tensor", "largest error", "allowed", "");
    for (int i = 0; i < d->in_order.count; i++) {
        const Cut *cut = d->in_order.items[i];
        const LayerSummary *l = &s->layers[cut->layer];
        add_row(&table, grouped(arena, cut->layer + 1), l->operators, cell_name(arena, l->name),
                cell_name(arena, cut->value->name), format(arena, "%.3g", cut->largest_error),
                format(arena, "%.3g", cut->allowed_error), cut->difference ? "<- differs" : "");
    }
    write_columns(&table, &text);
    show(d->context, text.data);
}

/* A layer with weights whose output the reference lacks is judged along with the next cut. */
static const char *other_suspects(const Dissection *d, const Summary *s, int index)
{
    const Cut *cut = d->in_order.items[index];
    Text text = new_text(s->arena);

    for (int i = index ? d->in_order.items[index - 1]->layer + 1 : 0; i < cut->layer; i++) {
        const LayerSummary *l = &s->layers[i];
        if (l->layer->weight_bytes && !l->layer->inner_count &&
            l->name != s->layers[cut->layer].name)
            text_printf(&text, "\nit may instead be %s, which has no reference", layer_title(s, i));
    }
    return text_string(&text);
}

static void give_verdict(const Dissection *d, const Summary *s)
{
    const char *first_step = NULL;

    for (int i = 0; i < d->in_order.count; i++) {
        const Cut *cut = d->in_order.items[i];
        if (cut->difference) {
            report(d->context, SEVERITY_ERROR, "the first to differ is %s\n%s%s",
                   layer_title(s, cut->layer), cut->difference, other_suspects(d, s, i));
            return;
        }
        if (cut->step_off && !first_step)
            first_step = format(s->arena, "the first that is a step off is %s\n%s\n",
                                layer_title(s, cut->layer), cut->step_off);
    }
    if (d->context->errors)
        report(d->context, SEVERITY_NOTE,
               "given the reference's inputs, every layer agrees with it to within rounding\n"
               "%shelp: rounding can build up; check the tolerances in data.json",
               first_step ? first_step : "");
}

void verify_layers(Context *context, const Case *c, const Program *program, bool is_decisive)
{
    Dissection d = {context, .model = c->model};
    Summary summary = summarize(program, estimated_sizes(program));
    Table files = reference_files(context, &c->sets.items[0]);
    Options *options = own_options(context);

    index_aliases(&d);
    find_cuts(&d, &program->layers, &files);
    if (!d.in_order.count && (program->layers.count || is_decisive))
        report(context, is_decisive ? SEVERITY_ERROR : SEVERITY_WARNING,
               "none of the reference's tensors is a layer's output\n" REMAKE_HELP);
    if (!d.in_order.count)
        return;
    cut_model(&d);
    options->placement.banks.count = 0;
    options->max_ram = options->max_flash = 0;
    options->states.count = options->streams.count = 0;
    options->io_in_arena = true; /* there may be more tensors than a function can take */
    for (int s = 0; s < c->sets.count; s++)
        run_set(&d, &c->sets.items[s]);
    if (options->per_layer)
        show_cuts(&d, &summary);
    give_verdict(&d, &summary);
}
