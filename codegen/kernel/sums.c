#include "kernel/sums.h"

#include "kernel/rounding.h"

void start_total(const Total *t, Text *out, const char *name, const char *first)
{
    text_line(out, "%s %s = %s;", c_type(t->type), name,
              first ? first : identity_code(t->kernel, t->op, t->type));
    if (t->is_long)
        text_line(out, "ox_long_sum %s_parts = {{0, 0, %s}, 0};", name, name);
}

const char *total_step(const Total *t, const char *name, const char *term)
{
    Kernel *k = t->kernel;

    if (t->is_long)
        return format(k->arena, "ox_add_term(&%s_parts, %s);", name, term);
    if (t->op == S_ADD && is_float(t->type))
        return format(k->arena, "%s += %s;", name, term);
    return format(k->arena, "%s = %s;", name, scalar_code(k, t->op, t->type, name, term));
}

void end_total(const Total *t, Text *out, const char *name)
{
    if (t->is_long)
        text_line(out, "%s = ox_total_of(&%s_parts);", name, name);
}

static void call_start(void *total, Text *out, const char *const *arguments)
{
    start_total(total, out, arguments[0], NULL);
}

static void call_add(void *total, Text *out, const char *const *arguments)
{
    text_line(out, "%s", total_step(total, arguments[0], arguments[1]));
}

static void call_end(void *total, Text *out, const char *const *arguments)
{
    end_total(total, out, arguments[0]);
}

const Total *kernel_total(Kernel *k, ScalarOp op, ElemType type, int64_t most_terms)
{
    Total *t = NEW(k->arena, Total);

    *t =
        (Total){k, op, type, op == S_ADD && type == TYPE_FLOAT32 && most_terms > LONGEST_PLAIN_SUM};
    kernel_callback(k, "start", call_start, t);
    kernel_callback(k, "add", call_add, t);
    kernel_callback(k, "end", call_end, t);
    return t;
}

const char *average_code(const Kernel *k, const Pooling *pooling, ElemType type)
{
    const Rescaling *r = pooling->rescaling;
    const char *result = c_type(k->node->out[0]->type);

    if (is_float(type))
        return format(k->arena, "total / (%s)count", c_type(type));
    if (!r)
        return format(k->arena, "(%s)(ox_divide_to_even(total, count) + (%d))", result,
                      pooling->zero);
    return format(k->arena, "(%s)%s", result,
                  requantize_code(k->arena, &r->rounding, "total",
                                  format(k->arena, "count ? %d / count : 0", r->multipliers[0])));
}
