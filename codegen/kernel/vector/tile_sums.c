#include "kernel/vector/tile_sums.h"

enum { COSTLY_OPERATIONS = 20 }; /* in an elementary function */

const char *vector_column(const TileSums *t, const char *j)
{
    return sum_of(t->kernel, t->column, times(t->kernel, j, dim(t->kernel->isa->lanes)));
}

const char *vector_lanes(const TileSums *t, const char *j)
{
    int last = t->panels->vectors - 1;
    const char *lanes = lanes_in_use(t->kernel, t->panels, t->column, last);
    int64_t number;

    if (read_integer(j, &number))
        return number == last ? lanes : NULL;
    return lanes ? format(t->kernel->arena, "(%s < %d ? OX_VF_LANES : %s)", j, last, lanes) : NULL;
}

static void call_load_bias(void *data, Text *out, const char *const *arguments)
{
    const TileSums *t = data;
    const char *index = sum_of(t->kernel, t->first_bias, vector_column(t, arguments[1]));

    text_line(out, "ox_vf %s = %s;", arguments[0],
              load_floats_at(t->kernel, "bias", index, vector_lanes(t, arguments[1])));
}

bool pairs_products(const KernelPlan *plan)
{
    return plan->isa->floats.fuses_slowly && plan->goal != GOAL_FLASH;
}

double product_cycles(const KernelPlan *plan)
{
    return soft_product_cycles(plan->isa) + (pairs_products(plan) ? 2 : 3);
}

double finishing_cycles(const KernelPlan *plan)
{
    const Expr *expr = plan->node->expr;
    double operations = 0;

    for (int i = 0; expr && i < expr->count; i++) {
        const ScalarInfo *info = scalar_info(expr->items[i].op);
        operations += info->is_costly ? COSTLY_OPERATIONS : info->arity > 0;
    }
    return 4 + 6 * has_long_epilogue(plan) + operations * (5 + plan->isa->soft_float_cycles / 3.0);
}

static void call_add_product(void *data, Text *out, const char *const *arguments)
{
    TileSums *t = data;
    const char *product =
        format(t->kernel->arena, "%s, %s, %s", arguments[0], arguments[1], arguments[2]);

    if (!pairs_products(t->kernel->plan))
        text_line(out, "%s(%s);", t->add_one, product);
    else if (t->waiting)
        text_line(out, "%s(%s, %s);", t->add_two, t->waiting, product);
    t->waiting = pairs_products(t->kernel->plan) && !t->waiting ? product : NULL;
}

static void call_end_products(void *data, Text *out, const char *const *arguments)
{
    TileSums *t = data;

    (void)arguments;
    if (t->waiting)
        text_line(out, "%s(%s);", t->add_one, t->waiting);
    t->waiting = NULL;
}

void set_up_tile_sums(TileSums *t, bool has_epilogue)
{
    Kernel *k = t->kernel;

    kernel_int(k, "HEIGHT", t->height);
    kernel_int(k, "VECTORS", t->panels->vectors);
    kernel_int(k, "HAS_BIAS", t->first_bias != NULL);
    kernel_int(k, "HAS_LONG_EPILOGUE", has_epilogue && has_long_epilogue(k->plan));
    kernel_int(k, "PAIRS_PRODUCTS", pairs_products(k->plan));
    kernel_callback(k, "add_product", call_add_product, t);
    kernel_callback(k, "end_products", call_end_products, t);
    kernel_callback(k, "load_bias", call_load_bias, t);
}
