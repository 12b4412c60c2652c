/* Trees of float32 for a core without an FPU. Tests compare the floats' bits. Votes are summed
 * exactly, as whole multiples of one power of two, and each total is rounded once. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels/library/routines.h"

enum {
    SHIFT_BITS = 5, /* the lowest of a vote's word; the others hold its signed mantissa */
    TOTAL_BITS = 63,
};

typedef struct {
    bool has_negative_limit, has_totals;
    int unit; /* totals count in 2 to this power */
} Trees;

static const Argument *argument_named(const Node *n, const char *name)
{
    const Argument *a = n->routine->arguments.items;

    while (!streq(a->name, name))
        a++;
    return a;
}

static int64_t number_named(const Node *n, const char *name)
{
    return dim_high(argument_named(n, name)->size);
}

static const Tensor *table_named(const Node *n, const char *name)
{
    return known_tensor(n->in[argument_named(n, name)->index]);
}

/* A tree of one leaf has it for a root. */
static ElemType leaf_type(const Node *n)
{
    ElemType roots = table_named(n, "roots")->type, children = table_named(n, "children")->type;

    return type_bits(roots) > type_bits(children) ? roots : children;
}

/* Replaces a table of floats by as many words. */
static int32_t *replace_table(KernelPlan *p, const char *name, const char *layout)
{
    Tensor *words = new_tensor(p->arena, TYPE_INT32, table_named(p->node, name)->shape);

    *find_parameter(p, name) = (Parameter){
        PARAMETER_CONSTANT, {name, .type = TYPE_INT32}, .tensor = words, .layout = layout};
    return words->data;
}

/* Zero is at most either zero. No number is at most a NaN, nor has bits above 0xffffffff. */
static void plan_limits(KernelPlan *p, Trees *trees)
{
    const Tensor *table = table_named(p->node, "thresholds");
    const float *thresholds = table->data;
    int32_t *limits = replace_table(p, "thresholds", "The bits of each split's threshold");

    for (int64_t i = 0; i < tensor_count(table); i++) {
        if (isnan(thresholds[i]))
            limits[i] = -1;
        else if (thresholds[i] != 0)
            memcpy(&limits[i], &thresholds[i], sizeof(float));
        trees->has_negative_limit |= limits[i] < 0;
    }
}

/* The power of two that a float's last bit stands for. */
static int last_place(float x)
{
    return ilogbf(x) - (FLT_MANT_DIG - 1);
}

/* Whether one unit serves all the weights, and keeps every total within 64 bits and a normal float.
 * A tree may cast any of the votes, but each only once. */
static bool find_unit(const Tensor *table, int64_t tree_count, int *unit)
{
    const float *weights = table->data;
    int least = FLT_MAX_EXP, most = FLT_MIN_EXP;
    double reach = 0;

    for (int64_t i = 0; i < tensor_count(table); i++) {
        if (!isfinite(weights[i]))
            return false;
        if (weights[i] == 0)
            continue;
        least = (int)min64(least, last_place(weights[i]));
        most = (int)max64(most, last_place(weights[i]));
        reach += fabsf(weights[i]);
    }
    *unit = least;
    return most - least < 1 << SHIFT_BITS && least >= FLT_MIN_EXP &&
           least + TOTAL_BITS < FLT_MAX_EXP &&
           reach * (double)tree_count < ldexp(1, least + TOTAL_BITS - 1);
}

static void plan_totals(KernelPlan *p, const Trees *trees)
{
    const Tensor *table = table_named(p->node, "weights");
    const float *weights = table->data;
    int32_t *votes = replace_table(p, "weights", "Each weight's mantissa times 32, plus its shift");

    for (int64_t i = 0; i < tensor_count(table); i++) {
        int place = weights[i] == 0 ? trees->unit : last_place(weights[i]);
        votes[i] = (int32_t)ldexpf(weights[i], SHIFT_BITS - place) + place - trees->unit;
    }
    plan_scratch(p, TYPE_INT64, number_named(p->node, "columns"), "totals");
}

/* Its scratch is small, but the other goals do without it. */
static bool plan_trees(KernelPlan *p)
{
    const Node *n = p->node;

    if (!p->isa->soft_float_cycles || p->goal != GOAL_SPEED || !streq(n->routine->name, "trees") ||
        n->out[0]->type != TYPE_FLOAT32 || !number_named(n, "splits") ||
        !number_named(n, "trees") || !plan_routine(p))
        return false;

    Trees *trees = PLAN_CHOICES(p, Trees);
    plan_limits(p, trees);
    plan_scratch(p, leaf_type(n), number_named(n, "trees"), "leaves");
    trees->has_totals =
        number_named(n, "adds") &&
        find_unit(table_named(n, "weights"), number_named(n, "trees"), &trees->unit);
    if (trees->has_totals)
        plan_totals(p, trees);

    /* A walk down a tree takes about as many steps as a balanced one would. */
    double count = (double)number_named(n, "trees");
    double steps = log2(1 + (double)number_named(n, "splits") / fmax(count, 1));
    double cycles = count * (28 * steps + (trees->has_totals ? 110 : 220)) +
                    60 * (double)number_named(n, "columns");
    p->cycles = fmin(cycles * (double)number_named(n, "rows"), p->cycles / 2);
    return true;
}

static void write_trees(Kernel *k)
{
    const Trees *trees = k->plan->choices;

    kernel_int(k, "has_negative_limit", trees->has_negative_limit);
    kernel_int(k, "has_totals", trees->has_totals);
    kernel_int(k, "unit", trees->unit);
    render_routine(k, "integer_trees");
}

const KernelRow integer_trees_kernels[] = {
    {"trees", PRIM_CALL, plan_trees, write_trees},
    {0},
};
