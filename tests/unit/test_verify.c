/* Each test builds a valid node, breaks one thing about it, and expects the verifier to say so. */
#include "failing.h"
#include "ir/attention.h"
#include "ir/build.h"

static Value *matrix(Fixture *f, ElemType type, int64_t rows, int64_t columns)
{
    return graph_input(f->m, type, SHAPE(dim(rows), dim(columns)));
}

static Value *floats(Fixture *f, int64_t rows, int64_t columns)
{
    return matrix(f, TYPE_FLOAT32, rows, columns);
}

static Value *vector(Fixture *f, ElemType type, int64_t count)
{
    return graph_input(f->m, type, SHAPE(dim(count)));
}

static void assert_refused(Fixture *f, const char *words)
{
    assert_fails(f, verify_graph(f->m->main), words);
}

/* The graph is valid, but is refused while `place` holds `wrong`. */
#define assert_caught(f, place, wrong, words) \
    do {                                      \
        __typeof__(place) right = (place);    \
        verify_graph((f)->m->main);           \
        (place) = (wrong);                    \
        assert_refused(f, words);             \
        (place) = right;                      \
    } while (0)

static const char bad_type[] = "has_type(n, rule";
static const char bad_operand[] = "operand_shape";
static const char bad_output[] = "ruled_shape";

static Node *convolution(Fixture *f, ElemType type)
{
    Value *x = graph_input(f->m, type, SHAPE(dim(1), dim(5), dim(5), dim(4)));
    Value *weights = graph_input(f->m, type, SHAPE(dim(6), dim(3), dim(3), dim(2)));
    WindowAxis axis = {3, 1, 1, .outputs = dim(3)};

    return conv(x, weights, NULL, &(Window){2, {axis, axis}}, 2)->node;
}

/* One node of each primitive that has a rule for its output's shape, on operands of its own. */
static Values ruled_values(Fixture *f)
{
    Values all = {0};
    Value *zero = scalar(f->m, TYPE_FLOAT32, 0), *rows = vector(f, TYPE_INT32, 2);
    Value *image = graph_input(f->m, TYPE_FLOAT32, SHAPE(dim(1), dim(4), dim(4), dim(3)));
    WindowAxis axis = {2, 2, 1, .outputs = dim(2)};
    Value *heads[] = {floats(f, 2, 3), floats(f, 4, 3), floats(f, 4, 5)};
    Value *made[] = {
        pad(floats(f, 2, 3), &(Padding){.after = {dim(1)}}, zero),
        concat((Value *[]){floats(f, 2, 3), floats(f, 1, 3)}, 2, 0),
        gather(floats(f, 5, 3), 0, rows),
        scatter(floats(f, 5, 3), rows, floats(f, 2, 3), S_ADD),
        reduce(S_ADD, floats(f, 2, 3), 1),
        cumulate(S_ADD, floats(f, 2, 3), 0, false),
        matmul(floats(f, 2, 3), floats(f, 3, 4)),
        convolution(f, TYPE_FLOAT32)->out[0],
        pool(image, (Pooling){.window = &(Window){2, {axis, axis}}}),
        resample(floats(f, 5, 3), 0, matrix(f, TYPE_INT32, 4, 2), floats(f, 4, 2)),
        softmax(floats(f, 2, 3), 1, false),
        normalize(floats(f, 2, 3), 1, true, 0),
        attention(heads, 3, (Attention){0}),
    };

    for (int i = 0; i < COUNT_OF(made); i++)
        list_add(&f->arena, &all, made[i]);
    return all;
}

static void every_operand_is_counted_and_typed(void **state)
{
    Fixture *f = *state;
    Values all = ruled_values(f);

    for (int i = 0; i < all.count; i++) {
        Node *n = all.items[i]->node;
        assert_caught(f, n->expr_start, 0, "s.required");
        assert_caught(f, n->out_count, 0, "n->out_count ==");
        assert_caught(f, n->in[0], NULL, "k >= s.required");
        for (int k = 0; k < n->in_count && n->in[k]; k++)
            assert_caught(f, n->in[k]->type, TYPE_FLOAT64, "internal error in verify_");
    }
}

static void every_output_has_the_shape_of_its_rule(void **state)
{
    Fixture *f = *state;
    Values all = ruled_values(f);

    for (int i = 0; i < all.count; i++) {
        assert_caught(f, all.items[i]->shape.dims[0], dim(9), bad_output);
        assert_caught(f, all.items[i]->shape.rank, 5, bad_output);
    }
}

static void operands_fit_each_other(void **state)
{
    Fixture *f = *state;
    Values all = ruled_values(f);

    for (int i = 0; i < all.count; i++) {
        Node *n = all.items[i]->node;
        int axis = n->prim == PRIM_CONCAT || n->prim == PRIM_CONV || n->prim == PRIM_SCATTER;
        int last = n->in_count - 1 - !n->in[n->in_count - 1];
        if (n->prim == PRIM_PAD)
            assert_caught(f, n->in[1], n->in[0], bad_operand);
        else if (last && n->prim != PRIM_GATHER)
            assert_caught(f, n->in[last]->shape.dims[axis], dim(9), bad_operand);
    }
}

static void a_window_spans_the_spatial_axes(void **state)
{
    Fixture *f = *state;
    Node *n = convolution(f, TYPE_FLOAT32);

    assert_caught(f, n->in[IN_DATA]->shape.rank, 3, "window_of(n)->rank");
    assert_caught(f, n->conv.groups, 1, bad_operand);
}

static void integer_primitives_have_their_own_types(void **state)
{
    Fixture *f = *state;
    Value *zero = graph_input(f->m, TYPE_INT8, SCALAR_SHAPE), *zeros = vector(f, TYPE_INT32, 6);
    Value *sums = with_zero_points(convolution(f, TYPE_INT8)->out[0], zero, zeros, TYPE_INT32);
    Value *best = arg_reduce(S_MAX, floats(f, 2, 3), 1, KEEP_FIRST_INDEX);
    Value *in[] = {vector(f, TYPE_INT8, 3), vector(f, TYPE_INT16, 256)};

    add_output(add_node(f->m, PRIM_LOOKUP, in, 2), TYPE_INT16, in[0]->shape);
    assert_caught(f, sums->type, TYPE_FLOAT32, "s.result");
    assert_caught(f, zero->type, TYPE_FLOAT32, bad_type);
    assert_caught(f, zeros->shape.dims[0], dim(5), bad_operand);
    assert_caught(f, best->type, TYPE_INT32, "s.result");
    assert_caught(f, in[0]->type, TYPE_INT16, bad_type);
    assert_caught(f, in[1]->shape.dims[0], dim(255), bad_operand);
}

static void sources_views_and_checks(void **state)
{
    Fixture *f = *state;
    Value *number = scalar(f->m, TYPE_FLOAT32, 1), *x = floats(f, 4, 3);
    Value *truth = vector(f, TYPE_BOOL, 2), *rows = slice(x, 0, dim(1), dim(3), 1);

    require_true(truth, STATUS_BAD_VALUE, "it holds");
    assert_caught(f, number->type, TYPE_INT32, "n->tensor->type");
    assert_caught(f, rows->type, TYPE_INT32, bad_type);
    assert_caught(f, rows->shape.dims[0], dim(4), "last.constant < size.constant");
    assert_caught(f, truth->type, TYPE_UINT8, bad_type);
}

static void a_map_agrees_with_its_steps(void **state)
{
    Fixture *f = *state;
    Value *a = floats(f, 2, 3), *b = floats(f, 2, 3), *sum = add(a, b);
    Step *steps = sum->node->expr->items;

    assert_caught(f, sum->node->expr, NULL, "n->expr != NULL");
    assert_caught(f, b->shape.dims[0], dim(1), "shape_equal(n->in[i]->shape");
    assert_caught(f, b->type, TYPE_INT32, "->type == step->type");
    assert_caught(f, steps[1].args[0], 2, "< n->in_count");
    assert_caught(f, steps[2].args[0], 2, "step->args[k] < i");
    assert_caught(f, sum->type, TYPE_INT32, "last_step(n->expr)->type");
}

static void a_body_agrees_with_its_node(void **state)
{
    Fixture *f = *state;
    Value *start = floats(f, 2, 3);
    CountedLoop counted = begin_counted_loop(f->m, dim(4), &start, 1);
    Node *n = end_counted_loop(&counted, counted.carried.items, 1);

    assert_caught(f, n->bodies[0]->inputs.count, 1, "inputs->count ==");
    assert_caught(f, start->type, TYPE_INT32, "inputs->items[k]->type");
    assert_caught(f, n->out[0]->type, TYPE_INT32, "outputs->items[k + is_loop]->type");
    assert_caught(f, n->in[LOOP_CONDITION], n->in[LOOP_LIMIT], bad_type);
}

static void values_are_defined_before_they_are_read(void **state)
{
    Fixture *f = *state;
    Value *first = unary(S_EXP, floats(f, 2, 3)), *second = unary(S_EXP, first);
    Graph *main = f->m->main;

    list_add(&f->arena, &main->outputs, second);
    assert_caught(f, first->node->in[0], second, "is_defined[n->in[k]->id]");
    assert_caught(f, second->node->out[0], first, "n->out[k]->node == n");
    assert_caught(f, main->nodes.items[0]->graph, new_graph(f->m), "n->graph == g");
    assert_caught(f, main->nodes.count, 2, "is_defined[g->outputs.items[i]->id]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_operand_is_counted_and_typed),
        FIXTURE_TEST(every_output_has_the_shape_of_its_rule),
        FIXTURE_TEST(operands_fit_each_other),
        FIXTURE_TEST(a_window_spans_the_spatial_axes),
        FIXTURE_TEST(integer_primitives_have_their_own_types),
        FIXTURE_TEST(sources_views_and_checks),
        FIXTURE_TEST(a_map_agrees_with_its_steps),
        FIXTURE_TEST(a_body_agrees_with_its_node),
        FIXTURE_TEST(values_are_defined_before_they_are_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
