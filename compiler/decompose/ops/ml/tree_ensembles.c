/* Reads the two ways in which ai.onnx.ml encodes decision trees. */
#include "decompose/support/forest.h"
#include "decompose/support/scores.h"

static ElemType feature_type(Op *op)
{
    return raw_input(op, 0)->type == TYPE_FLOAT64 ? TYPE_FLOAT64 : TYPE_FLOAT32;
}

/* The attributes that both encodings have. */
static void read_features(Op *op, TreeNode *nodes, int64_t count)
{
    const Tensor *features = required_list(op, "nodes_featureids", count);
    const Tensor *passes_nan = attr_list(op, "nodes_missing_value_tracks_true");

    if (passes_nan)
        required_list(op, "nodes_missing_value_tracks_true", count);
    ignore_attr(op, "nodes_hitrates");
    ignore_attr(op, "nodes_hitrates_as_tensor");
    for (int64_t i = 0; i < count; i++) {
        nodes[i].feature = tensor_int(features, i);
        nodes[i].passes_nan = passes_nan && tensor_int(passes_nan, i);
    }
}

static int64_t numbered_choice(Op *op, const char *name, int64_t number, int64_t last)
{
    if (number < 0 || number > last)
        refuse(op, "%s holds %" PRId64 "\nhelp: it can be from 0 to %" PRId64, name, number, last);
    return number;
}

/* Leaves are listed apart, and go after the `splits` other nodes. */
static void read_children(Op *op, Forest *forest, int64_t splits, bool outcome)
{
    const Tensor *ids =
        required_list(op, outcome ? "nodes_truenodeids" : "nodes_falsenodeids", splits);
    const Tensor *is_leaf =
        required_list(op, outcome ? "nodes_trueleafs" : "nodes_falseleafs", splits);

    for (int64_t i = 0; i < splits; i++) {
        int64_t first = tensor_int(is_leaf, i) ? splits : 0;
        int64_t count = first ? forest->node_count - splits : splits;
        *(outcome ? &forest->nodes[i].if_true : &forest->nodes[i].if_false) =
            first + numbered_choice(op, "a list of branches", tensor_int(ids, i), count - 1);
    }
}

/* The sets lie end to end, and a NaN ends each. */
static void read_tests(Op *op, TreeNode *nodes, const Tensor *modes)
{
    const Tensor *operands = required_list(op, "nodes_splits", tensor_count(modes));
    const Tensor *members = attr_list(op, "membership_values");
    int64_t next = 0, member_count = members ? tensor_count(members) : 0;

    for (int64_t i = 0; i < tensor_count(modes); i++) {
        TreeNode *node = &nodes[i];
        node->test = numbered_choice(op, "nodes_modes", tensor_int(modes, i), TEST_MEMBER);
        if (node->test != TEST_MEMBER) {
            list_add(op->arena, &node->operands, tensor_number(operands, i));
            continue;
        }
        for (; next < member_count && !isnan(tensor_number(members, next)); next++)
            list_add(op->arena, &node->operands, tensor_number(members, next));
        if (next++ > member_count)
            refuse(op, "membership_values has too few sets\nhelp: give one for each BRANCH_MEMBER");
    }
}

static void decompose_tree_ensemble(Op *op)
{
    const Tensor *modes = required_list(op, "nodes_modes", ANY_COUNT);
    const Tensor *weights = required_list(op, "leaf_weights", ANY_COUNT);
    const Tensor *targets = required_list(op, "leaf_targetids", tensor_count(weights));
    int64_t splits = tensor_count(modes), count = splits + tensor_count(weights);
    Forest forest = {NEW_ARRAY(op->arena, TreeNode, count), count, attr_int(op, "n_targets"),
                     .roots = integers_of(op->arena, required_list(op, "tree_roots", ANY_COUNT))};
    Transform transform =
        numbered_choice(op, "post_transform", attr_int(op, "post_transform"), TRANSFORM_PROBIT);

    forest.aggregate = numbered_choice(op, "aggregate_function", attr_int(op, "aggregate_function"),
                                       AGGREGATE_MAX);
    read_features(op, forest.nodes, splits);
    read_tests(op, forest.nodes, modes);
    read_children(op, &forest, splits, true);
    read_children(op, &forest, splits, false);
    for (int64_t i = 0; i < tensor_count(weights); i++) {
        TreeNode *leaf = &forest.nodes[splits + i];
        leaf->test = TEST_NONE;
        list_add(op->arena, &leaf->votes,
                 ((Vote){tensor_int(targets, i), tensor_number(weights, i)}));
    }

    Value *scores = evaluate_forest(op, &forest, feature_rows(op, 0, feature_type(op)));
    set_output(op, 0, transform_scores(scores, transform));
}

/* The older encoding names each node by its tree and its number there. */
typedef struct {
    int64_t tree, number;
} NodeName;

static TreeNode *named_node(Op *op, const Table *names, NodeName name)
{
    TreeNode *node = table_find(names, &name, sizeof name);

    if (!node)
        refuse(op, "tree %" PRId64 " has no node %" PRId64 "\nhelp: check the lists of node ids",
               name.tree, name.number);
    return node;
}

static TreeTest named_test(Op *op, const char *mode)
{
    int test = position_among(
        mode, "BRANCH_LEQ BRANCH_LT BRANCH_GTE BRANCH_GT BRANCH_EQ BRANCH_NEQ BRANCH_MEMBER LEAF");

    if (test < 0 || test == TEST_MEMBER)
        refuse(op, "nodes_modes holds %s\nhelp: use LEAF, or a test such as BRANCH_LEQ",
               quoted(op->arena, mode));
    return (TreeTest)test;
}

/* A root is a node that no branch leads to. Of several in a tree, the first counts. */
static void link_named_nodes(Op *op, Forest *forest, const NodeName *names, const Table *by_name)
{
    const Tensor *if_true = required_list(op, "nodes_truenodeids", forest->node_count);
    const Tensor *if_false = required_list(op, "nodes_falsenodeids", forest->node_count);
    bool *is_child = NEW_ARRAY(op->arena, bool, forest->node_count);
    Table rooted = {0};

    for (int64_t i = 0; i < forest->node_count; i++) {
        TreeNode *node = &forest->nodes[i];
        for (int side = 0; side < 2 && node->test != TEST_NONE; side++) {
            NodeName name = {names[i].tree, tensor_int(side ? if_true : if_false, i)};
            int64_t child = named_node(op, by_name, name) - forest->nodes;
            *(side ? &node->if_true : &node->if_false) = child;
            is_child[child] = true;
        }
    }
    for (int64_t i = 0; i < forest->node_count; i++) {
        if (is_child[i] || table_find(&rooted, &names[i].tree, sizeof(int64_t)))
            continue;
        table_insert(op->arena, &rooted, &names[i].tree, sizeof(int64_t), &names[i]);
        list_add(op->arena, &forest->roots, i);
    }
}

/* `role` starts the attributes' names: "class" or "target". */
static void read_votes(Op *op, const Table *by_name, const char *role)
{
    Arena *arena = op->arena;
    const Tensor *targets = required_list(op, format(arena, "%s_ids", role), ANY_COUNT);
    int64_t count = tensor_count(targets);
    const Tensor *trees = required_list(op, format(arena, "%s_treeids", role), count);
    const Tensor *numbers = required_list(op, format(arena, "%s_nodeids", role), count);
    const Tensor *weights =
        required_list(op, format(arena, "%s_weights %s_weights_as_tensor", role, role), count);

    for (int64_t i = 0; i < count; i++) {
        NodeName name = {tensor_int(trees, i), tensor_int(numbers, i)};
        TreeNode *leaf = named_node(op, by_name, name);
        list_add(arena, &leaf->votes, ((Vote){tensor_int(targets, i), tensor_number(weights, i)}));
    }
}

static Forest read_named_nodes(Op *op, const char *role)
{
    const Tensor *trees = required_list(op, "nodes_treeids", ANY_COUNT);
    int64_t count = tensor_count(trees);
    const Tensor *numbers = required_list(op, "nodes_nodeids", count);
    const Tensor *modes = required_list(op, "nodes_modes", count);
    const Tensor *operands = required_list(op, "nodes_values nodes_values_as_tensor", count);
    Forest forest = {NEW_ARRAY(op->arena, TreeNode, count), count, .aggregate = AGGREGATE_SUM};
    NodeName *names = NEW_ARRAY(op->arena, NodeName, count);
    Table by_name = {0};

    read_features(op, forest.nodes, count);
    for (int64_t i = 0; i < count; i++) {
        TreeNode *node = &forest.nodes[i];
        names[i] = (NodeName){tensor_int(trees, i), tensor_int(numbers, i)};
        table_insert(op->arena, &by_name, &names[i], sizeof(NodeName), node);
        node->test = named_test(op, tensor_string(modes, i));
        list_add(op->arena, &node->operands, tensor_number(operands, i));
    }
    link_named_nodes(op, &forest, names, &by_name);
    read_votes(op, &by_name, role);
    return forest;
}

static Value *scores_with_base(Op *op, const Forest *forest)
{
    Value *y = evaluate_forest(op, forest, feature_rows(op, 0, feature_type(op)));
    const Tensor *given = attr_list(op, "base_values base_values_as_tensor");

    if (!given)
        return y;

    Value *base = reshape(constant(op->m, given), SHAPE(dim(tensor_count(given))));
    base = slice(base, 0, dim(0), dim(min64(tensor_count(given), forest->targets)), 1);
    return add(y, cast(base, y->type));
}

static void decompose_regressor(Op *op)
{
    Forest forest = read_named_nodes(op, "target");

    forest.targets = attr_int(op, "n_targets");
    forest.aggregate = (Aggregate)attr_choice(op, "aggregate_function", "AVERAGE SUM MIN MAX");
    set_output(op, 0, transform_scores(scores_with_base(op, &forest), post_transform(op)));
}

/* Of two classes, converters often give votes for the second alone, and label them 0. These are
 * probabilities if none is negative and no transform is to make them so. */
static void decompose_classifier(Op *op)
{
    Forest forest = read_named_nodes(op, "class");
    Transform transform = post_transform(op);
    bool is_probability = transform == TRANSFORM_NONE || transform == TRANSFORM_PROBIT;
    int64_t classes = tensor_count(class_labels(op));
    bool has_one_score = classes == 2;

    for (int64_t i = 0; i < forest.node_count; i++) {
        for (int k = 0; k < forest.nodes[i].votes.count; k++) {
            has_one_score &= forest.nodes[i].votes.items[k].target == 0;
            is_probability &= forest.nodes[i].votes.items[k].weight >= 0;
        }
    }
    forest.targets = has_one_score ? 1 : classes;

    Value *scores = scores_with_base(op, &forest);
    if (has_one_score)
        scores = with_first_class(scores, is_probability);
    set_classification(op, best_class(scores), scores);
}

const OpRow tree_ensembles_ops[] = {
    {"TreeEnsemble", decompose_tree_ensemble, .domain = "ai.onnx.ml"},
    {"TreeEnsembleRegressor", decompose_regressor, .domain = "ai.onnx.ml"},
    {"TreeEnsembleClassifier", decompose_classifier, .domain = "ai.onnx.ml"},
    {0},
};
