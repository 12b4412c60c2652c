/* Lays a forest out as tables for library/trees. Every test becomes `x <= threshold`, so that a
 * step down a tree takes no branch, and equal leaves are stored once. */
#include "decompose/support/forest.h"

#include <stdlib.h>

static void require_below(Op *op, const char *what, int64_t number, int64_t limit)
{
    if (number < 0 || number >= limit)
        refuse(op,
               "a tree names %s %" PRId64 ", but there are %" PRId64 "\n"
               "help: check the input's shape and the node's attributes",
               what, number, limit);
}

/* Takes away nodes that nothing leads to. Any that remain are on a cycle. */
static void require_no_cycle(Op *op, const Forest *forest)
{
    int64_t *parents = NEW_ARRAY(op->arena, int64_t, forest->node_count);
    Integers taken = {0};

    for (int64_t i = 0; i < forest->node_count; i++) {
        const TreeNode *node = &forest->nodes[i];
        for (int side = 0; side < 2 && node->test != TEST_NONE; side++)
            parents[side ? node->if_true : node->if_false]++;
    }
    for (int64_t i = 0; i < forest->node_count; i++)
        if (!parents[i])
            list_add(op->arena, &taken, i);
    for (int i = 0; i < taken.count; i++) {
        const TreeNode *node = &forest->nodes[taken.items[i]];
        for (int side = 0; side < 2 && node->test != TEST_NONE; side++)
            if (!--parents[side ? node->if_true : node->if_false])
                list_add(op->arena, &taken, side ? node->if_true : node->if_false);
    }
    if (taken.count < forest->node_count)
        refuse(op, "a tree's branches form a cycle\nhelp: check the nodes that they lead to");
}

static void check_forest(Op *op, const Forest *forest, int64_t features)
{
    if (forest->targets < 1 || forest->targets > MAX_ELEMENTS)
        refuse(op, "it has %" PRId64 " targets\nhelp: set n_targets", forest->targets);
    for (int i = 0; i < forest->roots.count; i++)
        require_below(op, "node", forest->roots.items[i], forest->node_count);
    for (int64_t i = 0; i < forest->node_count; i++) {
        const TreeNode *node = &forest->nodes[i];
        for (int k = 0; k < node->votes.count; k++)
            require_below(op, "target", node->votes.items[k].target, forest->targets);
        if (node->test != TEST_NONE) {
            require_below(op, "feature", node->feature, features);
            require_below(op, "node", node->if_true, forest->node_count);
            require_below(op, "node", node->if_false, forest->node_count);
        }
    }
    require_no_cycle(op, forest);
}

enum { HIGH, LOW, MISSING, SIDES };

typedef struct {
    Arena *arena;
    const Forest *forest;
    ElemType type;
    int64_t *places; /* of each node: its first split, or the count of splits plus its leaf */

    /* Splits. Each has a child for `x > threshold`, for `x <= threshold` and for a NaN. */
    Numbers thresholds;
    Integers features, children;
    bool has_low_nan;

    /* Leaves. Votes starts[i] to starts[i + 1] are leaf i's. */
    Integers starts, targets;
    Numbers weights;
    bool has_long_leaf;
} Layout;

/* The greatest number of the type that is below x, or at most x. NaN if there is none. */
static double greatest_below(ElemType type, double x, bool is_strict)
{
    double nearest = scalar_of(type, x).f;

    if (nearest < x || (nearest == x && !is_strict))
        return nearest;
    if (nearest == -INFINITY)
        return NAN;
    return type == TYPE_FLOAT32 ? nextafterf((float)nearest, -INFINITY)
                                : nextafter(nearest, -INFINITY);
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The ascending thresholds at which a node's outcome flips. */
static Numbers flips_of(const Layout *layout, const TreeNode *node)
{
    Numbers operands = node->operands, flips = {0};
    bool is_range = node->test < TEST_EQUAL;
    bool flips_before = !is_range || node->test == TEST_LESS || node->test == TEST_AT_LEAST;

    if (operands.count > 1)
        qsort(operands.items, (size_t)operands.count, sizeof(double), compare_numbers);
    for (int i = 0; i < operands.count; i++) {
        double operand = operands.items[i];
        if (i && operand == operands.items[i - 1])
            continue;
        if (isnan(operand) && (node->test == TEST_AT_LEAST || node->test == TEST_MORE)) {
            list_add(layout->arena, &flips, INFINITY); /* which no number passes */
            continue;
        }
        list_add(layout->arena, &flips, greatest_below(layout->type, operand, flips_before));
        if (!is_range)
            list_add(layout->arena, &flips, greatest_below(layout->type, operand, false));
    }
    while (!operands.count && flips.count < 2) /* nothing is in an empty set */
        list_add(layout->arena, &flips, NAN);
    return flips;
}

/* Whether the test holds in the stretch of numbers that follows this many flips. */
static bool holds_after(const TreeNode *node, int flips)
{
    bool holds_at_first =
        node->test == TEST_AT_MOST || node->test == TEST_LESS || node->test == TEST_UNEQUAL;

    return holds_at_first != (flips % 2);
}

/* Adds the splits that tell stretches `first` to `last` apart. Returns where to begin. */
static int64_t add_splits(Layout *layout, const TreeNode *node, const double *flips, int first,
                          int last)
{
    if (first == last)
        return layout->places[holds_after(node, first) ? node->if_true : node->if_false];

    int middle = first + (last - first) / 2, split = layout->thresholds.count;
    bool nan_passes = node->passes_nan || node->test == TEST_UNEQUAL;
    bool nan_is_low = middle > first || holds_after(node, first) == nan_passes;

    layout->has_low_nan |= nan_is_low;
    list_add(layout->arena, &layout->thresholds, flips[middle]);
    list_add(layout->arena, &layout->features, node->feature);
    for (int side = 0; side < SIDES; side++)
        list_add(layout->arena, &layout->children, 0);

    int64_t low = add_splits(layout, node, flips, first, middle);
    int64_t high = add_splits(layout, node, flips, middle + 1, last);
    int64_t *children = &layout->children.items[SIDES * (int64_t)split];
    children[HIGH] = high;
    children[LOW] = low;
    children[MISSING] = nan_is_low ? low : high;
    return split;
}

static bool adds_votes(const Forest *forest)
{
    return forest->aggregate == AGGREGATE_SUM || forest->aggregate == AGGREGATE_AVERAGE;
}

/* Returns the leaf's number. `known` has the leaves so far, by their votes. */
static int64_t add_leaf(Layout *layout, const TreeNode *node, Table *known)
{
    Vote *votes = NEW_ARRAY(layout->arena, Vote, node->votes.count + 1);
    size_t count = 0;

    for (int i = 0; i < node->votes.count; i++)
        if (node->votes.items[i].weight != 0 || !adds_votes(layout->forest))
            votes[count++] = node->votes.items[i];
    if (!count) /* a vote that changes nothing keeps every leaf alike */
        votes[count++] = (Vote){0, adds_votes(layout->forest) ? 0 : NAN};

    int64_t *number = table_find(known, votes, count * sizeof(Vote));
    if (number)
        return *number;
    number = NEW(layout->arena, int64_t);
    *number = layout->starts.count - 1;
    table_insert(layout->arena, known, votes, count * sizeof(Vote), number);
    for (size_t i = 0; i < count; i++) {
        list_add(layout->arena, &layout->targets, votes[i].target);
        list_add(layout->arena, &layout->weights, votes[i].weight);
    }
    list_add(layout->arena, &layout->starts, layout->weights.count);
    layout->has_long_leaf |= count > 1;
    return *number;
}

static Layout lay_out(Arena *arena, const Forest *forest, ElemType type)
{
    Layout layout = {arena, forest, type, .places = NEW_ARRAY(arena, int64_t, forest->node_count)};
    Numbers *flips = NEW_ARRAY(arena, Numbers, forest->node_count);
    Table leaves = {0};
    int64_t splits = 0;

    for (int64_t i = 0; i < forest->node_count; i++) {
        if (forest->nodes[i].test != TEST_NONE)
            flips[i] = flips_of(&layout, &forest->nodes[i]);
        layout.places[i] = splits;
        splits += flips[i].count;
    }
    list_add(arena, &layout.starts, 0);
    for (int64_t i = 0; i < forest->node_count; i++)
        if (forest->nodes[i].test == TEST_NONE)
            layout.places[i] = splits + add_leaf(&layout, &forest->nodes[i], &leaves);
    for (int64_t i = 0; i < forest->node_count; i++)
        if (forest->nodes[i].test != TEST_NONE)
            add_splits(&layout, &forest->nodes[i], flips[i].items, 0, flips[i].count);
    return layout;
}

static void call_splits(Call *call, const Layout *layout)
{
    Module *m = call->module;
    Integers roots = {0}, children = {0};
    int sides = layout->has_low_nan ? SIDES : SIDES - 1; /* a NaN fails `<=` by itself */

    for (int i = 0; i < layout->children.count; i++)
        if (i % SIDES < sides)
            list_add(m->arena, &children, layout->children.items[i]);
    for (int i = 0; i < layout->forest->roots.count; i++)
        list_add(m->arena, &roots, layout->places[layout->forest->roots.items[i]]);
    call_input(call, "roots", index_table(m, &roots));
    call_input(call, "features", index_table(m, &layout->features));
    call_input(call, "thresholds", number_table(m, layout->type, &layout->thresholds));
    call_input(call, "children", index_table(m, &children));
    call_int(call, "sides", sides);
    call_int(call, "trees", roots.count);
    call_int(call, "splits", layout->thresholds.count);
}

static void call_leaves(Call *call, const Layout *layout)
{
    Module *m = call->module;
    const Forest *forest = layout->forest;

    call_input(call, "starts", layout->has_long_leaf ? index_table(m, &layout->starts) : NULL);
    call_input(call, "targets", forest->targets > 1 ? index_table(m, &layout->targets) : NULL);
    call_input(call, "weights", number_table(m, layout->type, &layout->weights));
    call_int(call, "columns", forest->targets);
    call_int(call, "adds", adds_votes(forest));
    call_text(call, "beats", forest->aggregate == AGGREGATE_MIN ? "<" : ">");
}

Value *evaluate_forest(Op *op, const Forest *forest, Value *x)
{
    int64_t features = fixed_size(op, x->shape.dims[1], "the number of features");

    check_forest(op, forest, features);

    Layout layout = lay_out(op->arena, forest, x->type);
    Call call = new_call(op->m, "trees");
    call_input(&call, "x", x);
    call_splits(&call, &layout);
    call_leaves(&call, &layout);
    call_size(&call, "rows", x->shape.dims[0]);
    call_int(&call, "width", features);
    call_output(&call, "y", x->type, with_dim(x->shape, 1, dim(forest->targets)));

    Value *y = *finish_call(&call);
    if (forest->aggregate == AGGREGATE_AVERAGE)
        return with_number(S_DIV, y, forest->roots.count);
    if (forest->aggregate == AGGREGATE_SUM)
        return y;

    Value *has_vote = binary(S_EQUAL, y, y);
    return where(has_vote, y, number_like(y, 0));
}
