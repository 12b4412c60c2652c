/* The input's share of each gate is one MatMul over all the steps, before the Scan. Gates that
 * have the same activation share their MatMuls, and so their scale. */
#include <strings.h>

#include "quantize/prepare/prepare.h"

enum { X, W, R, B, LENGTHS, INITIAL_STATES, PEEPHOLES = 7 };
enum { MOST_STATES = 2, MOST_TERMS = 4, MOST_ACTIVATIONS = 6 };

typedef struct {
    const char *op_type;
    int parameters;
    double alpha, beta;
} Activation;

static const Activation known_activations[] = {
    {.op_type = "Relu"},     {.op_type = "Tanh"},          {.op_type = "Sigmoid"},
    {.op_type = "Softsign"}, {.op_type = "Softplus"},      {"LeakyRelu", 1, 0.01, 0},
    {"Elu", 1, 1, 0},        {"ThresholdedRelu", 1, 1, 0}, {"HardSigmoid", 2, 0.2, 0.5},
};

/* One direction of a layer. */
typedef struct {
    Draft *d;
    const OnnxNode *node;
    int64_t hidden, gates, direction;
    const Activation *activations;
    OnnxValue *x;            /* with time first */
    OnnxGraph *outer, *body; /* the same graph if there is just one step */
    OnnxValues scanned;      /* what the body's inputs are slices of */
    int64_t negated_columns; /* of the first gate */
} Cell;

static const float *gate_rows(const Cell *c, int input, int64_t first)
{
    const Tensor *t = onnx_constant(node_input(c->node, input));
    int64_t per_direction = tensor_count(t) / size_at(t->shape, 0);
    int64_t width = t->shape.rank == 3 ? size_at(t->shape, 2) : 1;

    return (const float *)t->data + c->direction * per_direction + first * c->hidden * width;
}

/* x times gates [first, first + count) of W or R. A GRU's reset gate may act on R's bias, so that
 * one can be kept apart. */
static OnnxValue *project(const Cell *c, OnnxValue *x, int weights, int first, int count,
                          bool splits_bias)
{
    const OnnxValue *given = node_input(c->node, weights);
    int64_t inner = size_at(onnx_constant(given)->shape, 2), columns = count * c->hidden;
    Tensor *w = new_tensor(c->d->arena, TYPE_FLOAT32, SHAPE(dim(inner), dim(columns)));
    Tensor *b = new_tensor(c->d->arena, TYPE_FLOAT32, SHAPE(dim(columns)));
    const float *rows = gate_rows(c, weights, first);

    for (int64_t i = 0; i < inner * columns; i++)
        ((float *)w->data)[i % inner * columns + i / inner] = rows[i];
    for (int64_t i = 0; node_input(c->node, B) && i < columns; i++) {
        float of_w = gate_rows(c, B, first)[i], of_r = gate_rows(c, B, c->gates + first)[i];
        ((float *)b->data)[i] = weights == W  ? of_w + (splits_bias ? 0 : of_r)
                                : splits_bias ? of_r
                                              : 0;
    }

    for (int64_t column = 0; !first && column < c->negated_columns; column++) {
        ((float *)b->data)[column] *= -1;
        for (int64_t row = 0; row < inner; row++)
            ((float *)w->data)[row * columns + column] *= -1;
    }

    OnnxValue *y = APPLY(c->d, "MatMul", x, draft_constant(c->d, given->name, "_gates", w));
    return APPLY(c->d, "Add", y, draft_constant(c->d, given->name, "_bias", b));
}

static OnnxValue *from_input(Cell *c, int first, int count, bool splits_bias)
{
    c->d->graph = c->outer;

    OnnxValue *all = project(c, c->x, W, first, count, splits_bias);
    c->d->graph = c->body;
    if (c->body == c->outer)
        return APPLY(c->d, "Squeeze", all, draft_ints(c->d, 1, &(int64_t){0}));

    OnnxValue *one = draft_value(c->d, all->name, "_step");
    list_add(c->d->arena, &c->scanned, all);
    add_graph_input(c->d, c->body, one);
    return one;
}

static OnnxValue *gate_sums(Cell *c, OnnxValue *h, int first, int count)
{
    OnnxValue *from_x = from_input(c, first, count, false);

    return APPLY(c->d, "Add", from_x, project(c, h, R, first, count, false));
}

static OnnxValue *activate(const Cell *c, int index, OnnxValue *x)
{
    const Activation *a = &c->activations[index];
    OnnxValue *y = APPLY(c->d, a->op_type, x);

    if (a->parameters > 0)
        put_float(c->d, y->producer, "alpha", a->alpha);
    if (a->parameters > 1)
        put_float(c->d, y->producer, "beta", a->beta);
    return y;
}

static OnnxValue *gate(const Cell *c, int activation, OnnxValue *x)
{
    if (find_attribute(c->node, "clip")) {
        double clip = number_attribute(c->node, "clip", 0, 0);
        OnnxValue *low = draft_scalar(c->d, TYPE_FLOAT32, -clip);
        x = APPLY(c->d, "Clip", x, low, draft_scalar(c->d, TYPE_FLOAT32, clip));
    }
    return activate(c, activation, x);
}

static OnnxValues split_gates(const Cell *c, OnnxValue *x, int count)
{
    OnnxNode *split = APPLY(c->d, "Split", x)->producer;

    put_int(c->d, split, "axis", 1);
    put_int(c->d, split, "num_outputs", count);
    while (split->outputs.count < count) {
        OnnxValue *part = draft_value(c->d, x->name, "_gate");
        part->producer = split;
        list_add(c->d->arena, &split->outputs, part);
    }
    return split->outputs;
}

static void rnn_step(Cell *c, OnnxValue **states)
{
    states[0] = gate(c, 0, gate_sums(c, states[0], 0, 1));
}

/* Gates: update, reset, candidate. (1 - z) * n + z * h is computed as h + (1 - z) * (n - h),
 * so a state that is kept gathers no error. For a sigmoid, 1 - z only needs z's weights negated. */
static void gru_step(Cell *c, OnnxValue **states)
{
    Draft *d = c->d;
    OnnxValue *h = states[0], *sum;

    c->negated_columns = streq(c->activations[0].op_type, "Sigmoid") ? c->hidden : 0;

    OnnxValue **opened = split_gates(c, gate(c, 0, gate_sums(c, h, 0, 2)), 2).items;

    if (number_attribute(c->node, "linear_before_reset", 0, 0)) {
        OnnxValue *from_x = from_input(c, 2, 1, true);
        sum = APPLY(d, "Add", from_x, APPLY(d, "Mul", opened[1], project(c, h, R, 2, 1, true)));
    } else {
        sum = gate_sums(c, APPLY(d, "Mul", opened[1], h), 2, 1);
    }

    OnnxValue *candidate = gate(c, 1, sum);
    OnnxValue *renewed = c->negated_columns
                             ? opened[0]
                             : APPLY(d, "Sub", draft_scalar(d, TYPE_FLOAT32, 1), opened[0]);
    states[0] = APPLY(d, "Add", h, APPLY(d, "Mul", renewed, APPLY(d, "Sub", candidate, h)));
}

static OnnxValue *peeping_gate(Cell *c, int index, OnnxValue *h, OnnxValue *cell_state)
{
    OnnxValue *sum = gate_sums(c, h, index, 1);
    Tensor *p = tensor_of(c->d->arena, TYPE_FLOAT32, c->hidden, gate_rows(c, PEEPHOLES, index));
    OnnxValue *peep = APPLY(c->d, "Mul", cell_state, draft_constant(c->d, "peephole", "", p));

    return gate(c, 0, APPLY(c->d, "Add", sum, peep));
}

/* Gates: input, output, forget, candidate. */
static void lstm_step(Cell *c, OnnxValue **states)
{
    Draft *d = c->d;
    OnnxValue *h = states[0], *old = states[1];
    OnnxValue **opened = node_input(c->node, PEEPHOLES)
                             ? NULL
                             : split_gates(c, gate(c, 0, gate_sums(c, h, 0, 3)), 3).items;
    OnnxValue *admitted = opened ? opened[0] : peeping_gate(c, 0, h, old), *kept;

    if (number_attribute(c->node, "input_forget", 0, 0))
        kept = APPLY(d, "Sub", draft_scalar(d, TYPE_FLOAT32, 1), admitted);
    else
        kept = opened ? opened[2] : peeping_gate(c, 2, h, old);

    OnnxValue *fresh = APPLY(d, "Mul", admitted, gate(c, 1, gate_sums(c, h, 3, 1)));
    states[1] = APPLY(d, "Add", APPLY(d, "Mul", kept, old), fresh);

    OnnxValue *shown = opened ? opened[1] : peeping_gate(c, 1, h, states[1]);
    states[0] = APPLY(d, "Mul", shown, activate(c, 2, states[1]));
}

typedef struct {
    const char *op_type;
    int gates, states, activations;
    const char *defaults[3];
    void (*step)(Cell *c, OnnxValue **states);
} CellKind;

static const CellKind kinds[] = {
    {"RNN", 1, 1, 1, {"Tanh"}, rnn_step},
    {"GRU", 3, 1, 2, {"Sigmoid", "Tanh"}, gru_step},
    {"LSTM", 4, 2, 3, {"Sigmoid", "Tanh", "Tanh"}, lstm_step},
};

/* Each function that has an alpha or a beta takes the next from its list. */
static bool read_activations(const OnnxNode *node, const CellKind *kind, int count,
                             Activation *list)
{
    const Attribute *names = find_attribute(node, "activations");
    int alphas = 0, betas = 0;

    for (int i = 0; i < count; i++) {
        const char *name =
            names ? tensor_string(names->value, i) : kind->defaults[i % kind->activations];
        int at = 0;
        while (at < COUNT_OF(known_activations) &&
               strcasecmp(name, known_activations[at].op_type) != 0)
            at++;
        if (at == COUNT_OF(known_activations))
            return false;
        list[i] = known_activations[at];
        if (list[i].parameters > 0)
            list[i].alpha = number_attribute(node, "activation_alpha", alphas++, list[i].alpha);
        if (list[i].parameters > 1)
            list[i].beta = number_attribute(node, "activation_beta", betas++, list[i].beta);
    }
    return true;
}

static OnnxValue *transposed(Draft *d, OnnxValue *x, int rank, const int64_t *order)
{
    OnnxValue *y = APPLY(d, "Transpose", x);

    put_ints(d, y->producer, "perm", rank, order);
    return y;
}

static OnnxValue *joined(Draft *d, OnnxValue *a, OnnxValue *b, int64_t axis)
{
    OnnxValue *y = b ? APPLY(d, "Concat", a, b) : a;

    if (b)
        put_int(d, y->producer, "axis", axis);
    return y;
}

/* With layout 1, the batch comes first. */
static OnnxValue *batch_second(Draft *d, const OnnxNode *node, OnnxValue *x)
{
    return number_attribute(node, "layout", 0, 0) ? transposed(d, x, 3, (int64_t[]){1, 0, 2}) : x;
}

static OnnxValue *initial_state(const Cell *c, int index)
{
    Draft *d = c->d;
    OnnxValue *given = node_input(c->node, INITIAL_STATES + index);

    if (given) {
        given = batch_second(d, c->node, given);
        return APPLY(d, "Gather", given, draft_scalar(d, TYPE_INT64, (double)c->direction));
    }

    OnnxValue *batch = APPLY(d, "Shape", c->x);
    put_int(d, batch->producer, "start", 1);
    put_int(d, batch->producer, "end", 2);
    return APPLY(d, "ConstantOfShape", joined(d, batch, draft_ints(d, 1, &c->hidden), 0));
}

static OnnxValue *with_axis(Draft *d, OnnxValue *x, int64_t axis)
{
    return APPLY(d, "Unsqueeze", x, draft_ints(d, 1, &axis));
}

/* From the initial states to the final ones, followed by every step's output. */
static void scan_steps(Cell *c, const CellKind *kind, bool is_reversed, OnnxValue **states)
{
    Draft *d = c->d;
    OnnxValue *carried[MOST_STATES] = {0};

    d->graph = c->body = NEW(d->arena, OnnxGraph);
    *c->body = (OnnxGraph){.prefix = "", .is_edited = true};
    for (int k = 0; k < kind->states; k++) {
        add_graph_input(d, c->body, carried[k] = draft_value(d, d->origin.name, "/state"));
        list_add(d->arena, &c->scanned, states[k]);
    }
    kind->step(c, carried);
    for (int k = 0; k < kind->states; k++)
        add_graph_output(d, c->body, carried[k]);
    add_graph_output(d, c->body, APPLY(d, "Identity", carried[0]));
    d->graph = c->outer;

    int terms = c->scanned.count - kind->states;
    list_add(d->arena, &c->scanned, NULL);

    OnnxNode *scan = draft_operator(d, "Scan", NULL, c->scanned.items)->producer;
    put_attribute(d, scan, (Attribute){"body", ATTRIBUTE_GRAPH, .graph = c->body});
    put_int(d, scan, "num_scan_inputs", terms);
    if (is_reversed) {
        put_ints(d, scan, "scan_input_directions", terms, (int64_t[MOST_TERMS]){1, 1, 1, 1});
        put_ints(d, scan, "scan_output_directions", 1, &(int64_t){1});
    }
    states[0] = first_output(scan);
    for (int k = 1; k <= kind->states; k++) {
        states[k] = draft_value(d, d->origin.name, "/Scan");
        states[k]->producer = scan;
        list_add(d->arena, &scan->outputs, states[k]);
    }
}

/* The number of steps, if it is the same for every input; else 0. */
static int64_t fixed_steps(const Job *job, const OnnxNode *node)
{
    int time_axis = (int)number_attribute(node, "layout", 0, 0);

    return job->has_fixed_sizes ? size_at(shape_of(job, node_input(node, X)), time_axis) : 0;
}

static bool can_expand(const Job *job, const OnnxNode *node)
{
    const OnnxValue *lengths = node_input(node, LENGTHS);
    const Tensor *known = lengths ? onnx_constant(lengths) : NULL;

    for (int k = W; k < node->inputs.count; k++)
        if ((k <= B || k == PEEPHOLES) && node_input(node, k) &&
            !float_constant(node_input(node, k)))
            return false;
    return !is_excluded(job, node) &&
           (!lengths ||
            (known && is_uniform(known) && tensor_int(known, 0) == fixed_steps(job, node)));
}

/* `results` has each direction's final states, followed by its outputs. */
static void give_outputs(Draft *d, const OnnxNode *node, const CellKind *kind,
                         OnnxValue *results[2][MOST_STATES + 1])
{
    for (int k = 0; k < node->outputs.count; k++) {
        OnnxValue *parts[2] = {0};
        int64_t axis = k == 0;
        if (!node->outputs.items[k])
            continue;
        for (int way = 0; way < 2 && results[way][0]; way++)
            parts[way] = with_axis(d, results[way][k ? k - 1 : kind->states], axis);

        OnnxValue *y = joined(d, parts[0], parts[1], axis);
        if (k)
            y = batch_second(d, node, y);
        else if (number_attribute(node, "layout", 0, 0))
            y = transposed(d, y, 4, (int64_t[]){2, 0, 1, 3});
        hand_over(y, node->outputs.items[k]);
    }
}

static bool expand_recurrence(Draft *d, OnnxNode *node, void *data)
{
    const Job *job = data;
    const CellKind *kind = kinds;
    Activation activations[MOST_ACTIVATIONS];
    OnnxValue *results[2][MOST_STATES + 1] = {0};

    while (kind < kinds + COUNT_OF(kinds) && !is_operator(node, kind->op_type))
        kind++;
    if (kind == kinds + COUNT_OF(kinds) || !can_expand(job, node))
        return false;

    Shape r = onnx_constant(node_input(node, R))->shape;
    int directions = (int)size_at(r, 0);
    if (!read_activations(node, kind, directions * kind->activations, activations))
        return false;

    OnnxValue *x = batch_second(d, node, node_input(node, X));
    for (int way = 0; way < directions; way++) {
        Cell c = {d,           node,     size_at(r, 2),
                  kind->gates, way,      &activations[(ptrdiff_t)way * kind->activations],
                  x,           d->graph, .body = d->graph};
        for (int k = 0; k < kind->states; k++)
            results[way][k] = initial_state(&c, k);
        if (fixed_steps(job, node) == 1) {
            kind->step(&c, results[way]);
            results[way][kind->states] = with_axis(d, results[way][0], 0);
        } else {
            scan_steps(&c, kind, way || streq(string_attribute(node, "direction", ""), "reverse"),
                       results[way]);
        }
    }
    give_outputs(d, node, kind, results);
    return true;
}

void expand_recurrences(Job *job)
{
    rewrite_nodes(job->draft, job->draft->model->graph, expand_recurrence, job);
}
