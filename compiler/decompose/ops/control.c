/* If, Loop and Scan. */
#include <string.h>

#include "decompose/control/counter.h"
#include "decompose/control/unroll.h"

static void set_outputs(Op *op, const Binding *bindings)
{
    for (int k = 0; k < output_count(op); k++)
        set_output_binding(op, k, bindings[k]);
}

static void take_branch(Op *op, const OnnxGraph **graphs, const Tensor *condition)
{
    set_outputs(op, decompose_subgraph(op, graphs[!tensor_int(condition, 0)], NULL));
}

typedef struct {
    Op *op;
    const OnnxGraph *graph;
    Body body;
    const Binding *results;
    Misfit misfit;
} Branch;

static void decompose_branch(void *data)
{
    Branch *branch = data;

    branch->results = decompose_subgraph(branch->op, branch->graph, NULL);
}

static Branch build_branch(Op *op, const OnnxGraph *graph)
{
    Module *m = op->m;
    Misfit *outer = m->misfit;
    Branch branch = {op, graph, .body = begin_body(m)};

    m->misfit = &branch.misfit;
    attempt(m->context, decompose_branch, &branch);
    m->misfit = outer;
    m->building = branch.body.outer;
    if (!branch.results && !branch.misfit.message)
        give_up(m->context);
    return branch;
}

/* A model may have a branch for each of several input sizes. The one that does not fit these sizes
 * becomes a check that it is not taken. */
static void take_branch_that_fits(Op *op, const Branch *branches, Value *condition)
{
    Context *context = op->m->context;
    bool then_fits = !branches[0].misfit.message;
    const Branch *kept = &branches[!then_fits];
    Misfit misfit = branches[then_fits].misfit;

    context->origin = misfit.origin;
    if (kept->misfit.message)
        fail_to_fit(op->m, "%s", misfit.message);
    report(context, SEVERITY_WARNING,
           "%.*s\na call that takes this branch returns ERROR_DIMENSION\n"
           "help: if you need the branch, compile for sizes that it fits",
           (int)strcspn(misfit.message, "\n"), misfit.message);
    context->origin = &op->node->origin;
    require_true(then_fits ? condition : unary(S_NOT, condition), STATUS_BAD_DIMENSION,
                 "the branch that is taken must fit its inputs");
    inline_body(kept->body);
    set_outputs(op, kept->results);
}

static void decompose_if(Op *op)
{
    Module *m = op->m;
    const OnnxGraph *graphs[] = {attr_graph(op, "then_branch"), attr_graph(op, "else_branch")};
    Value *condition = reshape(input(op, 0), SCALAR_SHAPE);
    const Tensor *known = try_evaluate(op, condition);

    if (known) {
        take_branch(op, graphs, known);
        return;
    }

    int count = graphs[0]->outputs.count, first_local = m->dims.symbols.count;
    BindingForm *forms = NEW_ARRAY(op->arena, BindingForm, count);
    Branch branches[2];
    for (int b = 0; b < 2; b++)
        branches[b] = build_branch(op, graphs[b]);
    if (branches[0].misfit.message || branches[1].misfit.message) {
        take_branch_that_fits(op, branches, condition);
        return;
    }
    for (int k = 0; k < count; k++) {
        forms[k] = join_forms(form_of(branches[0].results[k], first_local),
                              form_of(branches[1].results[k], first_local));
        if (!forms[k].is_sequence && forms[k].range.has_mixed_ranks) {
            take_branch(op, graphs, evaluate(op, condition, "choice between two ranks"));
            return;
        }
    }
    for (int b = 0; b < 2; b++) {
        Values parts = {0};
        m->building = branches[b].body.graph;
        for (int k = 0; k < count; k++)
            append_parts(m, branches[b].results[k], forms[k], &parts);
        end_body(branches[b].body, &parts);
    }

    Value *const *cursor = if_else(condition, branches[0].body.graph, branches[1].body.graph)->out;
    for (int k = 0; k < count; k++)
        set_output_binding(op, k, from_parts(forms[k], &cursor));
}

/* A body gives the next carried values, and then a row of each stacked output. */
static void take_results(Op *op, Iteration *it, const Binding *results, int carried, int count)
{
    for (int k = 0; k < carried; k++)
        it->carried[k] = results[k];
    for (int k = carried; k < count; k++)
        list_add(op->arena, &it->stacked, results[k].tensor);
}

/* Like ONNX Runtime and the reference, this heeds the body's condition even without a first one. */
static void build_loop_body(Op *op, Iteration *it, const void *data)
{
    const OnnxGraph *body = data;
    int carried = body->inputs.count - 2;
    Binding *inputs = NEW_ARRAY(op->arena, Binding, body->inputs.count);

    inputs[0].tensor = it->step;
    inputs[1].tensor = integer(op->m, TYPE_BOOL, 1);
    for (int i = 0; i < 2; i++)
        if (body->inputs.items[i]->declaration && body->inputs.items[i]->declaration->rank == 1)
            inputs[i].tensor = unsqueeze(inputs[i].tensor, 0);
    for (int k = 0; k < carried; k++)
        inputs[2 + k] = it->carried[k];

    const Binding *outputs = decompose_subgraph(op, body, inputs);
    it->goes_on = outputs[0].tensor;
    it->counted_steps = steps_by_counter(op, body);
    take_results(op, it, outputs + 1, carried, body->outputs.count - 1);
}

static Binding *input_bindings(Op *op, int first, int count)
{
    Binding *bindings = NEW_ARRAY(op->arena, Binding, count);

    for (int k = 0; k < count; k++)
        bindings[k] = input_binding(op, first + k);
    return bindings;
}

static void decompose_loop(Op *op)
{
    const OnnxGraph *body = attr_graph(op, "body");
    LoopPlan plan = {.limit = optional_input(op, 0),
                     .carried_count = body->inputs.count - 2,
                     .build_body = build_loop_body,
                     .data = body};

    plan.condition = optional_input(op, 1);
    plan.initial = input_bindings(op, 2, plan.carried_count);
    set_outputs(op, iterate_or_unroll(op, body, &plan));
}

/* The states, and then the scanned tensors, each to be read from the start of its first axis. */
typedef struct {
    const OnnxGraph *body;
    int states, count;
    Binding *inputs;
} Scan;

static void build_scan_body(Op *op, Iteration *it, const void *data)
{
    const Scan *scan = data;
    Binding *inputs = NEW_ARRAY(op->arena, Binding, scan->count);

    for (int k = 0; k < scan->count; k++)
        inputs[k] = k < scan->states
                        ? it->carried[k]
                        : (Binding){.tensor = pick(scan->inputs[k].tensor, 0, it->position)};

    const Binding *outputs = decompose_subgraph(op, scan->body, inputs);
    take_results(op, it, outputs, scan->states, scan->body->outputs.count);
}

static Scan scan_of(Op *op, int first_input)
{
    Scan scan = {attr_graph(op, "body"), .count = input_count(op) - first_input};

    scan.states = scan.count - (int)attr_int(op, "num_scan_inputs");
    scan.inputs = input_bindings(op, first_input, scan.count);
    return scan;
}

static const int64_t *list_or_zeros(Op *op, const char *name, int count)
{
    int64_t *values = NEW_ARRAY(op->arena, int64_t, count);

    attr_ints(op, name, count, 0, values);
    return values;
}

static const Binding *run_scan(Op *op, Scan *scan, const char *directions)
{
    const int64_t *is_reversed = list_or_zeros(op, directions, scan->count - scan->states);
    Dim length = scan->inputs[scan->states].tensor->shape.dims[0];

    for (int k = scan->states; k < scan->count; k++) {
        Value **x = &scan->inputs[k].tensor;
        length = require_equal(op->m, length, (*x)->shape.dims[0], "lengths of the scanned inputs");
        *x = is_reversed[k - scan->states] ? reverse(*x, 0) : *x;
    }
    return iterate(op, &(LoopPlan){.limit = dimension(op->m, TYPE_INT64, length),
                                   .initial = scan->inputs,
                                   .carried_count = scan->states,
                                   .build_body = build_scan_body,
                                   .data = scan});
}

static void decompose_scan(Op *op)
{
    Scan scan = scan_of(op, 0);
    int stacked = scan.body->outputs.count - scan.states;
    const int64_t *input_axes = list_or_zeros(op, "scan_input_axes", scan.count - scan.states);
    const int64_t *output_axes = list_or_zeros(op, "scan_output_axes", stacked);
    const int64_t *is_reversed = list_or_zeros(op, "scan_output_directions", stacked);

    for (int k = scan.states; k < scan.count; k++) {
        Value **x = &scan.inputs[k].tensor;
        *x = move_axis(*x, valid_axis(op, input_axes[k - scan.states], (*x)->shape.rank), 0);
    }

    const Binding *results = run_scan(op, &scan, "scan_input_directions");
    set_outputs(op, results);
    for (int k = 0; k < stacked; k++) {
        Value *y = results[scan.states + k].tensor;
        y = is_reversed[k] ? reverse(y, 0) : y;
        set_output(op, scan.states + k,
                   move_axis(y, 0, valid_axis(op, output_axes[k], y->shape.rank)));
    }
}

/* One item of the batch. Rows past its length are zero. */
static void build_batch_body(Op *op, Iteration *it, const void *data)
{
    Scan scan = *(const Scan *)data;
    Dim rows = scan.inputs[scan.states].tensor->shape.dims[1], length = rows;

    if (has_input(op, 0)) {
        length = size_from(pick(input(op, 0), 0, it->position), "length", 0, dim_high(rows),
                           STATUS_BAD_VALUE);
        require_at_most(op->m, length, rows, STATUS_BAD_VALUE, "a length must fit its sequence");
    }
    scan.inputs = arena_copy(op->arena, scan.inputs, (size_t)scan.count, sizeof(Binding));
    for (int k = 0; k < scan.count; k++) {
        Value *item = pick(scan.inputs[k].tensor, 0, it->position);
        scan.inputs[k].tensor = k < scan.states ? item : slice(item, 0, dim(0), length, 1);
    }

    const Binding *results = run_scan(op, &scan, "directions");
    for (int k = 0; k < scan.body->outputs.count; k++) {
        Value *y = results[k].tensor;
        if (k >= scan.states) {
            Padding padding = {.after = {dim_sub(rows, y->shape.dims[0])}};
            y = pad(y, &padding, zeros(op->m, y->type, SCALAR_SHAPE));
        }
        list_add(op->arena, &it->stacked, y);
    }
}

/* In opset 8, everything has a batch axis first. */
static void decompose_batched_scan(Op *op)
{
    Scan scan = scan_of(op, 1);

    for (int k = 0; k < scan.count; k++)
        require_rank(op, scan.inputs[k].tensor, k < scan.states ? 1 : 2, MAX_RANK);

    Shape scanned = scan.inputs[scan.states].tensor->shape;
    for (int k = 0; k < scan.count; k++) {
        Shape shape = scan.inputs[k].tensor->shape;
        require_equal(op->m, scanned.dims[0], shape.dims[0], "batch sizes");
        if (k >= scan.states)
            require_equal(op->m, scanned.dims[1], shape.dims[1], "lengths of the scanned inputs");
    }
    if (has_input(op, 0)) {
        require_rank(op, input(op, 0), 1, 1);
        require_equal(op->m, scanned.dims[0], input(op, 0)->shape.dims[0], "batch sizes");
    }
    set_outputs(op, iterate(op, &(LoopPlan){.limit = dimension(op->m, TYPE_INT64, scanned.dims[0]),
                                            .build_body = build_batch_body,
                                            .data = &scan}));
}

const OpRow control_ops[] = {
    {"If", decompose_if, .keeps_types = true},
    {"Loop", decompose_loop, .keeps_types = true},
    {"Scan", decompose_batched_scan, .keeps_types = true},
    {"Scan", decompose_scan, .since = 9, .keeps_types = true},
    {0},
};
