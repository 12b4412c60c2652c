#include "kernel/rounding.h"

const char *requantize_code(Arena *arena, const Rounding *r, const char *sum,
                            const char *multiplier)
{
    const char *margin = r->has_ties ? format(arena, ", %d", r->margin) : "";

    return format(arena, "ox_requantize%s(%s, %s, %d%s, %d, %d, %d)", r->has_ties ? "_to_even" : "",
                  sum, multiplier, r->shift, margin, r->zero, r->low, r->high);
}

const char *requantize_int32_code(const Kernel *k, const Rounding *r, const char *sum,
                                  const char *multiplier)
{
    if (r->shift <= 32 || is_application_core(k->isa))
        return requantize_code(k->arena, r, sum, multiplier);
    return format(k->arena, "ox_confine(ox_scale_sum_further(%s, %s, %d, %d)%s, %d, %d)", sum,
                  multiplier, r->shift, r->has_ties ? r->margin : -1, plus_number(k, r->zero),
                  r->low, r->high);
}

const char *scaled_sum_code(const Kernel *k, const Rounding *r, const char *sum,
                            const char *multiplier)
{
    if (r->shift < 32)
        sum = format(k->arena, "%s * %" PRId64, sum, (int64_t)1 << (32 - r->shift));
    if (r->has_ties)
        return format(k->arena, "ox_scale_sum_to_even(%s, %s, %d)", sum, multiplier,
                      r->margin << (32 - r->shift));
    return format(k->arena, "ox_scale_sum(%s, %s)", sum, multiplier);
}

static void finish(void *kernel, Text *out, const char *const *arguments)
{
    const Kernel *k = kernel;
    const Rounding *r = last_step(k->node->expr)->rounding;
    const char *zero = arguments[3] ? arguments[3] : size_code(k, dim(r->zero));

    text_line(out, "%s = (%s)ox_confine(%s, %d, %d);", arguments[0], c_type(k->node->out[0]->type),
              sum_of(k, scaled_sum_code(k, r, arguments[1], arguments[2]), zero), r->low, r->high);
}

static void keep_sum(void *kernel, Text *out, const char *const *arguments)
{
    (void)kernel;
    text_line(out, "%s = %s;", arguments[0], arguments[1]);
}

void set_up_rounding(Kernel *k, const Rounding *r)
{
    kernel_text(k, "out_type", c_type(r ? k->node->out[0]->type : TYPE_INT32));
    kernel_int(k, "OUT_BYTES", r ? type_bytes(k->node->out[0]->type, 1) : 4);
    kernel_int(k, "ZERO", r ? r->zero : 0);
    kernel_int(k, "IS_REQUANTIZED", r != NULL);
    kernel_callback(k, "finish", r ? finish : keep_sum, k);
}
