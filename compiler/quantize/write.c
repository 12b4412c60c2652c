/* Where a unit gives integers, its float result gets a new name, and the old name goes to the
 * DequantizeLinear after it. So a tensor has the same name in the float model and in this one. */
#include "quantize/write.h"

#include <math.h>

#include "quantize/calibrate/tour.h"

/* A float value's integers. */
typedef struct {
    OnnxValue *codes, *scale, *zero;
    Encoding encoding;
    OnnxValue *decoded; /* what integer units read */
} Coded;

typedef struct {
    const Job *job;
    const Plan *plan;
    Draft *d;
    Coded *coded;                           /* by id */
    OnnxValue **shared_weights[IN_16_BITS]; /* decoded, by the id of the float ones */
} Writer;

static bool is_state_output(const Job *job, const Point *point)
{
    for (int i = 0; i < job->feedback.count; i++)
        if (job->draft->model->graph->outputs.items[job->feedback.items[i].output] == point->value)
            return true;
    return false;
}

bool is_integer_port(const Job *job, const Point *point)
{
    return point->port_type ||
           (point->has_integers && (point->is_state || is_state_output(job, point)));
}

Encoding port_encoding(const Point *point)
{
    Encoding e =
        point->port_type ? grid_encoding(point->grid, point->port_type) : point_encoding(point);

    if (point->port_type)
        e.scale = (float)(e.scale * point->factor);
    return e;
}

static OnnxValue *named_scalar(Draft *d, const char *name, const char *suffix, ElemType type,
                               double number)
{
    Tensor *t = new_tensor(d->arena, type, SCALAR_SHAPE);

    set_number(t, 0, number);
    return draft_constant(d, name, suffix, t);
}

/* With a new value for the codes, which nothing gives yet. */
static Coded new_coded(Draft *d, const char *name, Encoding e)
{
    Coded c = {draft_value(d, name, "_quantized"), .encoding = e};

    c.codes->type = tensor_type(e.type);
    c.scale = named_scalar(d, name, "_scale", TYPE_FLOAT32, e.scale);
    c.zero = named_scalar(d, name, "_zero_point", e.type, e.zero);
    return c;
}

/* These nodes are no layers, so they take no layer's name. */
static OnnxValue *convert(Draft *d, const char *op_type, OnnxValue *to, OnnxValue *from,
                          OnnxValue *scale, OnnxValue *zero)
{
    APPLY_INTO(d, op_type, to, from, scale, zero)->producer->origin.name = "";
    return to;
}

static Coded encode(Draft *d, const char *name, OnnxValue *x, Encoding e)
{
    Coded c = new_coded(d, name, e);
    const Tensor *t = onnx_constant(x);

    if (!t) {
        convert(d, "QuantizeLinear", c.codes, x, c.scale, c.zero);
        return c;
    }

    Tensor *codes = new_tensor(d->arena, e.type, t->shape);
    for (int64_t i = 0, count = tensor_count(t); i < count; i++)
        set_number(codes, i, rint(tensor_number(t, i) / e.scale) + e.zero);
    become_initializer(d, c.codes, codes);
    return c;
}

static void decode_into(const Writer *w, int id, Coded c, OnnxValue *decoded)
{
    c.decoded = convert(w->d, "DequantizeLinear", decoded, c.codes, c.scale, c.zero);
    w->coded[id] = c;
}

/* For a value that comes in float, and that some unit reads as integers. */
static void add_decoded_copy(const Writer *w, OnnxValue *x)
{
    const Point *point = point_of(w->plan, x);

    if (point && is_live(point) && !w->coded[x->id].codes)
        decode_into(w, x->id, encode(w->d, x->name, x, point_encoding(point)),
                    draft_value(w->d, x->name, "_dequantized"));
}

/* Has every reader of a node's output read it rounded. */
static void round_output(const Writer *w, OnnxValue *y, Encoding e)
{
    OnnxValue *exact = draft_value(w->d, y->name, "_exact");

    hand_over(y, exact);
    decode_into(w, y->id, encode(w->d, y->name, exact, e), y);
}

static OnnxValue *codes_as(const Writer *w, OnnxValue *x, Encoding e)
{
    const Coded *c = x->id < w->plan->id_count ? &w->coded[x->id] : NULL;

    if (c && c->codes && c->encoding.type == e.type && c->encoding.scale == e.scale &&
        c->encoding.zero == e.zero)
        return c->codes;
    return encode(w->d, x->name, x, e).codes;
}

static OnnxValue *decode_by_channel(Draft *d, const char *name, const Tensor *codes,
                                    const Tensor *scales, int axis)
{
    OnnxValue *stored = draft_constant(d, name, "_quantized", codes),
              *scale = draft_constant(d, name, "_scale", scales);
    OnnxValue *zero =
        draft_constant(d, name, "_zero_point", new_tensor(d->arena, codes->type, scales->shape));
    OnnxValue *decoded =
        convert(d, "DequantizeLinear", draft_value(d, name, "_dequantized"), stored, scale, zero);

    put_int(d, decoded->producer, "axis", axis);
    return decoded;
}

/* In units of the layer's sums, if it fits in them. */
static OnnxValue *write_bias(Draft *d, const char *name, const Rounded *rounded,
                             const float *shifts, float input_scale)
{
    Tensor *bias = new_tensor(d->arena, TYPE_FLOAT32, rounded->bias->shape);
    Tensor *codes = new_tensor(d->arena, TYPE_INT32, rounded->bias->shape);
    Tensor *scales = new_tensor(d->arena, TYPE_FLOAT32, rounded->bias->shape);

    for (int64_t c = 0; c < tensor_count(bias); c++)
        set_number(bias, c, tensor_number(rounded->bias, c) + shifts[c]);
    for (int64_t c = 0; c < tensor_count(codes); c++) {
        float scale =
            input_scale * (float)tensor_number(rounded->scales, c % tensor_count(rounded->scales));
        double code = rint(tensor_number(bias, c) / scale);
        if (!isnormal(scale) || !(fabs(code) < INT32_MAX))
            return draft_constant(d, name, "_corrected", bias);
        set_number(scales, c, scale);
        set_number(codes, c, code);
    }
    return decode_by_channel(d, name, codes, scales, 0);
}

static void write_parameters(const Writer *w, OnnxNode *node, const Unit *unit)
{
    const Weights *weights = unit->weights;
    const Rounded *rounded = &weights->rounded[weights->precision.width];
    OnnxValue **inputs = node->inputs.items;
    OnnxValue **shared = &w->shared_weights[weights->precision.width][inputs[LAYER_WEIGHTS]->id];
    bool is_main = w->d->graph == w->d->model->graph;
    OnnxValue *decoded = *shared;

    if (!decoded || number_attribute(decoded->producer, "axis", 0, 0) != weights->layer.filter_axis)
        decoded = decode_by_channel(w->d, inputs[LAYER_WEIGHTS]->name, rounded->codes,
                                    rounded->scales, weights->layer.filter_axis);
    if (is_main)
        *shared = decoded;
    inputs[LAYER_WEIGHTS] = decoded;
    inputs[LAYER_BIAS] = write_bias(w->d, inputs[LAYER_BIAS]->name, rounded, weights->shifts,
                                    point_encoding(unit->inputs.items[0]).scale);
}

static void write_graph(Writer *w, OnnxGraph *graph);

/* A Scan's integers cross its border as they are. Returns what takes the float value's place. */
static OnnxValue *receive_codes(const Writer *w, OnnxValue *value)
{
    w->coded[value->id] = new_coded(w->d, value->name, point_encoding(point_of(w->plan, value)));
    return w->coded[value->id].codes;
}

static bool comes_as_integers(const Writer *w, const OnnxValue *value)
{
    const Point *point = point_of(w->plan, value);

    return point && point->has_integers;
}

static void write_body(Writer *w, OnnxNode *scan)
{
    Draft *d = w->d;
    OnnxGraph *body = scan_body(scan), *outer = d->graph;
    OnnxValue **given =
        arena_copy(d->arena, body->inputs.items, (size_t)body->inputs.count, sizeof(OnnxValue *));
    int states = scan_state_count(scan);

    write_graph(w, body);
    d->graph = body;
    for (int k = 0; k < body->outputs.count; k++) {
        const OnnxValue *receiver = k < states                ? given[k]
                                    : k < scan->outputs.count ? scan->outputs.items[k]
                                                              : NULL;
        if (comes_as_integers(w, receiver)) {
            OnnxValue *codes =
                codes_as(w, body->outputs.items[k], point_encoding(point_of(w->plan, receiver)));
            body->outputs.items[k] = codes;
            body->output_declarations[k] = open_declaration(d->arena, codes->type.elem);
        }
    }
    body->source = NULL;
    d->graph = outer;
}

static void write_scan(Writer *w, OnnxNode *scan)
{
    const OnnxGraph *body = scan_body(scan);

    for (int k = 0; k < scan->inputs.count; k++)
        if (comes_as_integers(w, body->inputs.items[k]))
            scan->inputs.items[k] = codes_as(
                w, scan->inputs.items[k], point_encoding(point_of(w->plan, body->inputs.items[k])));
    write_body(w, scan);
    keep_node(w->d, scan);
    for (int k = 0; k < scan->outputs.count; k++) {
        OnnxValue *y = scan->outputs.items[k];
        if (comes_as_integers(w, y)) {
            hand_over(y, receive_codes(w, y));
            decode_into(w, y->id, w->coded[y->id], y);
        } else {
            add_decoded_copy(w, y);
        }
    }
}

static void write_relabelling(const Writer *w, const Unit *unit, OnnxValue *y)
{
    Coded c = new_coded(w->d, y->name, point_encoding(unit->outputs.items[0]));

    c.codes = w->coded[unit->inputs.items[0]->value->id].codes;
    decode_into(w, y->id, c, y);
}

static void read_decoded(const Writer *w, OnnxNode *node, const Unit *unit)
{
    for (int k = 0; k < node->inputs.count; k++) {
        OnnxValue *x = node->inputs.items[k];
        if (!point_of(w->plan, x) || !reads_point(unit, point_of(w->plan, x)))
            continue;
        if (onnx_constant(x)) { /* decoded afresh, since its readers may be in different graphs */
            w->coded[x->id].codes = NULL;
            add_decoded_copy(w, x);
        }
        node->inputs.items[k] = w->coded[x->id].decoded;
    }
}

static bool write_node(Draft *d, OnnxNode *node, void *data)
{
    Writer *w = data;
    const Unit *unit = unit_of(w->plan, node);

    if (!unit) {
        if (is_operator(node, "Scan"))
            write_scan(w, node);
        return is_operator(node, "Scan");
    }
    if (unit->is_integer && unit->role == ROLE_RELABEL) {
        write_relabelling(w, unit, first_output(node));
        return true;
    }
    if (unit->is_integer)
        read_decoded(w, node, unit);
    if (unit->is_integer && unit->weights &&
        first_output(unit->weights->layer.node)->id == first_output(node)->id)
        write_parameters(w, node, unit);
    keep_node(d, node);
    for (int k = 0; k < node->outputs.count; k++) {
        const Point *point = point_of(w->plan, node->outputs.items[k]);
        if (point && (point->has_integers || point->port_type))
            round_output(w, node->outputs.items[k], point_encoding(point));
        else
            add_decoded_copy(w, node->outputs.items[k]);
    }
    return true;
}

static void swap_names(OnnxValue *a, OnnxValue *b)
{
    const char *name = a->name;

    a->name = b->name;
    b->name = name;
}

/* The model's own input stays float for now, under its name. */
static OnnxValue *write_input(const Writer *w, OnnxValue *x, bool is_main)
{
    if (!comes_as_integers(w, x)) {
        add_decoded_copy(w, x);
        return x;
    }
    if (!is_main) {
        OnnxValue *codes = receive_codes(w, x);
        codes->declaration = open_declaration(w->d->arena, codes->type.elem);
        decode_into(w, x->id, w->coded[x->id], x);
        return codes;
    }

    OnnxValue *given = draft_value(w->d, x->name, "_dequantized");
    swap_names(given, x);
    given->declaration = x->declaration;
    decode_into(w, x->id, encode(w->d, given->name, given, point_encoding(point_of(w->plan, x))),
                x);
    return given;
}

static void write_graph(Writer *w, OnnxGraph *graph)
{
    Draft *d = w->d;
    OnnxGraph before = *graph, *outer = d->graph;

    d->graph = graph;
    graph->nodes.items = NULL;
    graph->nodes.count = graph->nodes.capacity = 0;
    for (int i = 0; i < graph->inputs.count; i++)
        graph->inputs.items[i] = write_input(w, graph->inputs.items[i], graph == d->model->graph);
    for (int i = 0; i < before.nodes.count; i++) {
        d->origin = before.nodes.items[i]->origin;
        if (!write_node(d, before.nodes.items[i], w))
            keep_node(d, before.nodes.items[i]);
    }
    d->graph = outer;
}

/* The codes take the float port's name and shape. */
static OnnxValue *take_over_port(Draft *d, OnnxValue *codes, OnnxValue *port,
                                 const Declaration *declared)
{
    Declaration *changed = arena_copy(d->arena, declared, 1, sizeof *declared);

    changed->type = codes->type;
    codes->declaration = changed;
    swap_names(codes, port);
    return codes;
}

static void write_integer_outputs(const Writer *w)
{
    const Job *job = w->job;
    OnnxGraph *graph = w->d->model->graph;

    for (int i = 0; i < job->output_count; i++) {
        OnnxValue *y = graph->outputs.items[i];
        const Point *point = point_of(w->plan, y);
        if (!point || !is_integer_port(job, point))
            continue;
        for (int k = 0; k < job->feedback.count; k++)
            if (job->feedback.items[k].output == i)
                point = point_of(
                    w->plan, job->draft->model->graph->inputs.items[job->feedback.items[k].input]);

        OnnxValue *codes = codes_as(w, y, port_encoding(point));
        if (codes->declaration || !codes->producer) { /* it is another port already */
            codes = APPLY(w->d, "Identity", codes);
            codes->type = tensor_type(port_encoding(point).type);
        }
        graph->outputs.items[i] = take_over_port(w->d, codes, y, graph->output_declarations[i]);
        graph->output_declarations[i] = codes->declaration;
    }
    graph->outputs.count = job->output_count;
}

static void write_integer_inputs(const Writer *w)
{
    const Job *job = w->job;
    OnnxValues *inputs = &w->d->model->graph->inputs;

    for (int i = 0; i < inputs->count; i++) {
        const OnnxValue *x = job->draft->model->graph->inputs.items[i];
        x = x == job->image ? job->pixels : x;
        if (comes_as_integers(w, x)) {
            inputs->items[i] = take_over_port(w->d, w->coded[x->id].codes, inputs->items[i],
                                              inputs->items[i]->declaration);
            inputs->items[i]->producer = NULL;
        }
    }
}

Draft *write_qdq(Job *job, const Plan *plan, Ports ports)
{
    Draft *d = passing_draft(job);
    Writer w = {job, plan, d, .coded = NEW_ARRAY(d->arena, Coded, plan->id_count)};

    for (Width width = IN_4_BITS; width <= IN_8_BITS; width++)
        w.shared_weights[width] = NEW_ARRAY(d->arena, OnnxValue *, plan->id_count);
    write_graph(&w, d->model->graph);
    if (ports == PORTS_AS_ASKED) {
        write_integer_inputs(&w);
        write_integer_outputs(&w);
    }
    finish_draft(d);
    return d;
}
