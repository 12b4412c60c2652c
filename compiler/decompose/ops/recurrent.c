/* RNN, GRU and LSTM: a loop over time, in which all of a cell's gates are one matmul. */
#include <strings.h>

#include "decompose/core/delegate.h"
#include "decompose/support/quantized_operands.h"

enum { X, W, R, B, LENGTHS, INITIAL_STATES, PEEPHOLES = 7 };
enum { MOST_ACTIVATIONS = 6, MOST_STATES = 2 };

typedef enum { CELL_RNN, CELL_GRU, CELL_LSTM, CELL_QUANTIZED_LSTM } CellKind;

/* Each is the operator of that name, with this many of alpha and beta. */
static const struct {
    const char *name;
    int parameters;
} known_activations[] = {
    {"Relu", 0},     {"Tanh", 0},       {"Sigmoid", 0},         {"Softsign", 0},
    {"Softplus", 0}, {"LeakyRelu", 1},  {"ThresholdedRelu", 1}, {"Elu", 1},
    {"Affine", 2},   {"ScaledTanh", 2}, {"HardSigmoid", 2},
};

typedef struct {
    const char *name;
    const Tensor *parameters[MOST_PARAMETERS];
} Activation;

/* One direction of a layer. */
typedef struct {
    Op *op;
    Dim hidden, direction;
    const Activation *activations;
    double clip;
} Cell;

static Value *activate(const Cell *cell, int index, Value *x)
{
    const Activation *a = &cell->activations[index];

    return delegate_activation(cell->op, a->name, x, a->parameters);
}

static Value *gate(const Cell *cell, int activation, Value *x)
{
    return activate(cell, activation, isinf(cell->clip) ? x : clamp(x, -cell->clip, cell->clip));
}

/* Gates [first, first + count) along an axis. */
static Value *gates_of(const Cell *cell, Value *x, int axis, int first, int count)
{
    return slice(x, axis, dim_times(cell->hidden, first), dim_times(cell->hidden, count), 1);
}

/* Widened where it is used, so that narrow weights are decoded as they are read. */
static Value *parameter(const Cell *cell, int index, int first, int count)
{
    Value *all = pick(raw_input(cell->op, index), 0, cell->direction);

    return widen(gates_of(cell, all, 0, first, count));
}

static Value *project(const Cell *cell, Value *x, int weights, int first, int count)
{
    return matmul(x, swap_axes(parameter(cell, weights, first, count), 0, 1));
}

static Value *add_bias(const Cell *cell, Value *x, int first, int count)
{
    return has_input(cell->op, B) ? add(x, parameter(cell, B, first, count)) : x;
}

static void rnn_step(const Cell *cell, Value *from_x, Value **states)
{
    states[0] = gate(cell, 0, add(project(cell, states[0], R, 0, 1), from_x));
}

/* Gates: update, reset, candidate. */
static void gru_step(const Cell *cell, Value *from_x, Value **states)
{
    bool resets_last = attr_int_or(cell->op, "linear_before_reset", 0);
    Value *h = states[0], *candidate, *opened[2];
    Value *from_h = add_bias(cell, project(cell, h, R, 0, 2 + resets_last), 3, 2 + resets_last);

    for (int g = 0; g < 2; g++) {
        Value *recurrent = gates_of(cell, from_h, 1, g, 1);
        opened[g] = gate(cell, 0, add(gates_of(cell, from_x, 1, g, 1), recurrent));
    }
    if (resets_last)
        candidate = multiply(opened[1], gates_of(cell, from_h, 1, 2, 1));
    else
        candidate = add_bias(cell, project(cell, multiply(opened[1], h), R, 2, 1), 5, 1);
    candidate = gate(cell, 1, add(gates_of(cell, from_x, 1, 2, 1), candidate));

    Value *kept = multiply(opened[0], h);
    states[0] = add(multiply(subtract(number_like(h, 1), opened[0]), candidate), kept);
}

static Value *peeping_gate(const Cell *cell, Value *sums, int index, Value *c)
{
    Value *sum = gates_of(cell, sums, 1, index, 1);

    if (has_input(cell->op, PEEPHOLES))
        sum = add(sum, multiply(parameter(cell, PEEPHOLES, index, 1), c));
    return gate(cell, 0, sum);
}

/* Gates: input, output, forget, candidate. */
static void lstm_step(const Cell *cell, Value *from_x, Value **states)
{
    Value *sums = add(project(cell, states[0], R, 0, 4), from_x), *c = states[1];
    Value *admitted = peeping_gate(cell, sums, 0, c);
    Value *kept = attr_int(cell->op, "input_forget") ? subtract(number_like(c, 1), admitted)
                                                     : peeping_gate(cell, sums, 2, c);
    Value *fresh = multiply(admitted, gate(cell, 1, gates_of(cell, sums, 1, 3, 1)));

    states[1] = add(multiply(kept, c), fresh);

    Value *shown = peeping_gate(cell, sums, 1, states[1]);
    states[0] = multiply(shown, activate(cell, 2, states[1]));
}

static void quantized_lstm_step(const Cell *cell, Value *from_x, Value **states)
{
    states[0] = real_values(quantize_dynamically(states[0]));
    lstm_step(cell, from_x, states);
}

typedef struct {
    int gates, states, activations;
    const char *defaults[3];
    void (*step)(const Cell *cell, Value *from_x, Value **states);
} CellInfo;

static const CellInfo cells[] = {
    [CELL_RNN] = {1, 1, 1, {"Tanh"}, rnn_step},
    [CELL_GRU] = {3, 1, 2, {"Sigmoid", "Tanh"}, gru_step},
    [CELL_LSTM] = {4, 2, 3, {"Sigmoid", "Tanh", "Tanh"}, lstm_step},
    [CELL_QUANTIZED_LSTM] = {4, 2, 3, {"Sigmoid", "Tanh", "Tanh"}, quantized_lstm_step},
};

static int find_activation(Op *op, const char *name)
{
    for (int i = 0; i < COUNT_OF(known_activations); i++)
        if (!strcasecmp(name, known_activations[i].name))
            return i;
    refuse(op, "%s is not an activation\nhelp: use one that ONNX lists, such as Tanh or Relu",
           quoted(op->arena, name));
}

/* Each activation that has an alpha or a beta takes the next from its list. */
static void read_activations(Op *op, int count, Activation *activations)
{
    const CellInfo *info = &cells[op->variant];
    const Tensor *names = has_attr(op, "activations") ? attr_tensor(op, "activations") : NULL;
    const Tensor *lists[] = {attr_tensor(op, "activation_alpha"),
                             attr_tensor(op, "activation_beta")};
    int64_t taken[2] = {0};

    if (names && tensor_count(names) < count)
        refuse(op, "it lists %" PRId64 " activations\nhelp: it needs %d", tensor_count(names),
               count);
    for (int i = 0; i < count; i++) {
        int known = find_activation(op, names ? tensor_string(names, i)
                                              : info->defaults[i % info->activations]);
        activations[i] = (Activation){.name = known_activations[known].name};
        for (int k = 0; k < known_activations[known].parameters; k++)
            if (lists[k] && taken[k] < tensor_count(lists[k]))
                activations[i].parameters[k] = tensor_of(
                    op->arena, TYPE_FLOAT32, 1, (const float *)lists[k]->data + taken[k]++);
    }
}

static void require_input_shape(Op *op, Value *v, Shape shape, const char *what)
{
    require_rank(op, v, shape.rank, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++)
        require_equal(
            op->m, v->shape.dims[axis], shape.dims[axis],
            format(op->arena, "given and expected sizes of axis %d of its %s", axis, what));
}

static void check_shapes(Op *op, Shape x, Dim directions, Dim hidden)
{
    Dim rows = dim_times(hidden, cells[op->variant].gates);

    require_input_shape(op, raw_input(op, W), SHAPE(directions, rows, x.dims[2]), "W");
    require_input_shape(op, raw_input(op, R), SHAPE(directions, rows, hidden), "R");
    if (has_input(op, B))
        require_input_shape(op, raw_input(op, B), SHAPE(directions, dim_times(rows, 2)), "B");
    if (has_input(op, PEEPHOLES))
        require_input_shape(op, raw_input(op, PEEPHOLES), SHAPE(directions, dim_times(hidden, 3)),
                            "P");
    if (has_input(op, LENGTHS)) {
        Value *lengths = input(op, LENGTHS), *longest = dimension(op->m, TYPE_INT32, x.dims[0]);
        require_input_shape(op, lengths, SHAPE(x.dims[1]), "sequence_lens");
        require_true(
            binary(S_EQUAL, binary(S_MIN, with_number(S_MAX, lengths, 0), longest), lengths),
            STATUS_BAD_VALUE, "each of sequence_lens must be within the sequence");
    }
}

/* The input's term in the gates, with the biases. A GRU adds R's bias later, behind its reset. */
static Value *input_term(const Cell *cell, Value *x)
{
    int gates = cells[cell->op->variant].gates;
    Value *term = project(cell, x, W, 0, gates);

    if (!has_input(cell->op, B) || cell->op->variant == CELL_GRU)
        return add_bias(cell, term, 0, gates);
    return add(term, add_bias(cell, parameter(cell, B, 0, gates), gates, gates));
}

/* `x` where an item of the batch has not ended at `time`, else `otherwise`. */
static Value *while_running(Op *op, Dim time, Value *x, Value *otherwise)
{
    if (!has_input(op, LENGTHS))
        return x;

    Value *lengths = unsqueeze(input(op, LENGTHS), 1);
    return where(binary(S_LESS, dimension(op->m, TYPE_INT32, time), lengths), x, otherwise);
}

/* Updates the states, and appends this step's output to them. */
static void advance(const Cell *cell, Dim time, Value *from_x, Value **states)
{
    const CellInfo *info = &cells[cell->op->variant];
    Value *next[MOST_STATES] = {states[0], states[info->states - 1]};

    info->step(cell, from_x, next);
    for (int k = 0; k < info->states; k++)
        states[k] = while_running(cell->op, time, next[k], states[k]);
    states[info->states] = while_running(cell->op, time, next[0], number_like(from_x, 0));
}

/* From the initial states to the final ones, followed by every step's output. */
static void run_direction(const Cell *cell, Value *x, bool is_reversed, Value **states)
{
    Module *m = cell->op->m;
    int count = cells[cell->op->variant].states;
    Dim steps = x->shape.dims[0];

    if (dim_is(steps, 1)) {
        advance(cell, dim(0), input_term(cell, pick(x, 0, dim(0))), states);
        states[count] = unsqueeze(states[count], 0);
        return;
    }

    /* One matmul for all the steps is faster, but needs room for its result. */
    Value *from_x = m->context->options->goal == GOAL_RAM ? NULL : input_term(cell, x);
    CountedLoop counted = begin_counted_loop(m, steps, states, count);
    Dim time = is_reversed ? dim_sub(dim_plus(steps, -1), counted.iteration) : counted.iteration;
    for (int k = 0; k < count; k++)
        states[k] = counted.carried.items[k];
    advance(cell, time, from_x ? pick(from_x, 0, time) : input_term(cell, pick(x, 0, time)),
            states);

    bool stacks = has_output(cell->op, 0);
    const Node *n = end_counted_loop(&counted, states, count + stacks);
    for (int k = 0; k < n->out_count; k++)
        states[k] = k == count && is_reversed ? reverse(n->out[k], 0) : n->out[k];
}

/* With layout 1, the batch comes first. */
static Value *batch_second(Op *op, Value *x)
{
    require_rank(op, x, 3, 3);
    return attr_int_or(op, "layout", 0) ? swap_axes(x, 0, 1) : x;
}

static Value *initial_state(Op *op, int k, ElemType type, Shape shape)
{
    if (!has_input(op, INITIAL_STATES + k))
        return zeros(op->m, type, shape);

    Value *state = batch_second(op, input(op, INITIAL_STATES + k));
    require_input_shape(op, state, shape, "initial state");
    return reshape(state, shape);
}

static void decompose_recurrent(Op *op)
{
    enum { FORWARD, REVERSE, BOTH };
    const CellInfo *info = &cells[op->variant];
    int way = attr_choice(op, "direction", "forward reverse bidirectional");
    int directions = way == BOTH ? 2 : 1;
    Value *x = batch_second(op, input(op, X)), *results[2][MOST_STATES + 1] = {0};
    Activation activations[MOST_ACTIVATIONS];

    ignore_attr(op, "output_sequence");
    require_rank(op, raw_input(op, R), 3, 3);

    Dim hidden = has_attr(op, "hidden_size") ? dim(attr_int(op, "hidden_size"))
                                             : raw_input(op, R)->shape.dims[2];
    check_shapes(op, x->shape, dim(directions), hidden);
    read_activations(op, directions * info->activations, activations);
    for (int d = 0; d < directions; d++) {
        Cell cell = {op, hidden, dim(d), &activations[(ptrdiff_t)d * info->activations],
                     attr_float_or(op, "clip", INFINITY)};
        Shape shape = SHAPE(dim(directions), x->shape.dims[1], hidden);
        for (int k = 0; k < info->states; k++)
            results[d][k] = pick(initial_state(op, k, x->type, shape), 0, dim(d));
        run_direction(&cell, x, way == REVERSE || d, results[d]);
    }
    for (int k = 0; k <= info->states; k++) {
        Value *parts[2];
        if (!has_output(op, k))
            continue;
        for (int d = 0; d < directions; d++) {
            /* As in ONNX Runtime, an item of length 0 ends in a state of zeros. */
            Value *y = k ? while_running(op, dim(0), results[d][k - 1], number_like(x, 0))
                         : results[d][info->states];
            parts[d] = unsqueeze(y, -3);
        }

        Value *y = concat(parts, directions, -3);
        set_output(op, k, attr_int_or(op, "layout", 0) ? move_axis(y, -2, 0) : y);
    }
}

const OpRow quantized_lstm_row = {"LSTM", decompose_recurrent, .variant = CELL_QUANTIZED_LSTM};

const OpRow recurrent_ops[] = {
    {"RNN", decompose_recurrent, .variant = CELL_RNN},
    {"GRU", decompose_recurrent, .variant = CELL_GRU},
    {"LSTM", decompose_recurrent, .variant = CELL_LSTM},
    {0},
};
