/* How a convolution's sums become its outputs, in C and in DSP assembly. */
#include <stdlib.h>

#include "kernels/product/scalar/core.h"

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

static void finish(void *data, Text *out, const char *const *arguments, int count)
{
    const Kernel *k = data;
    const Rounding *r = &k->node->conv.requantization->rounding;
    const char *sum = arguments[1];
    const char *plus_zero =
        count > 3 ? format(out->arena, " + %s", arguments[3]) : plus_number(k, r->zero);

    text_line(out, "%s = (%s)ox_confine(%s%s, %d, %d);", arguments[0],
              c_type(k->node->out[0]->type), scaled_sum_code(k, r, sum, arguments[2]), plus_zero,
              r->low, r->high);
}

/* The narrowest range that holds the outputs, of those that one instruction saturates to. */
typedef struct {
    const char *instruction;
    int bits;
    int32_t low, high;
} SaturatedRange;

static SaturatedRange saturation_for(const Rounding *r)
{
    for (int bits = 1;; bits++) {
        int32_t half = 1 << (bits - 1);
        if (r->low >= 0 && r->high < 2 * half)
            return (SaturatedRange){"usat", bits, 0, 2 * half - 1};
        if (r->low >= -half && r->high < half)
            return (SaturatedRange){"ssat", bits, -half, half - 1};
    }
}

static void clamp_to(Text *out, const char *sum, const char *condition, int32_t bound,
                     const char *spare)
{
    if (abs(bound) > UINT8_MAX) {
        text_line(out, "movw %s, #%d", spare, (uint16_t)bound);
        if (bound < 0)
            text_line(out, "sxth %s, %s", spare, spare);
        text_line(out, "cmp %s, %s", sum, spare);
        text_line(out, "it %s", condition);
        text_line(out, "mov%s %s, %s", condition, sum, spare);
        return;
    }
    text_line(out, "%s %s, #%d", bound < 0 ? "cmn" : "cmp", sum, abs(bound));
    text_line(out, "it %s", condition);
    text_line(out, "%s%s %s, #%d", bound < 0 ? "mvn" : "mov", condition, sum,
              bound < 0 ? ~bound : bound);
}

/* Takes the registers that %call scale does. The spare one gets the product's fraction. */
static void scale_to_even(Text *out, int32_t margin, const char *const *registers)
{
    const char *sum = registers[0], *fraction = registers[3];

    text_line(out, "smull %s, %s, %s, %s", fraction, sum, sum, registers[1]);
    text_line(out, "adds %s, %s, #0x80000000", fraction, fraction);
    if (margin) {
        text_line(out, "adc %s, %s, #0", sum, sum);
        text_line(out, "adds %s, %s, #%d", fraction, fraction, margin);
    }
    text_line(out, "adc %s, %s, #0", sum, sum);
    if (margin)
        text_line(out, "cmp %s, #%d", fraction, 2 * margin);
    text_line(out, "it %s", margin ? "ls" : "eq");
    text_line(out, "bic%s %s, %s, #1", margin ? "ls" : "eq", sum, sum);
    text_line(out, "add %s, %s", sum, registers[2]);
}

static void scale(void *data, Text *out, const char *const *arguments, int count)
{
    const Rounding *r = &((const Node *)data)->conv.requantization->rounding;
    SaturatedRange s = saturation_for(r);
    const char *sum = arguments[0];

    (void)count;
    if (r->shift < 32)
        text_line(out, "lsl %s, %s, #%d", sum, sum, 32 - r->shift);
    if (r->has_ties)
        scale_to_even(out, r->margin << (32 - r->shift), arguments);
    else
        text_line(out, "smmlar %s, %s, %s, %s", sum, sum, arguments[1], arguments[2]);
    text_line(out, "%s %s, #%d, %s", s.instruction, sum, s.bits, sum);
    if (r->low != s.low)
        clamp_to(out, sum, "lt", r->low, arguments[3]);
    if (r->high != s.high)
        clamp_to(out, sum, "gt", r->high, arguments[3]);
}

void set_up_requantization(Kernel *k)
{
    const Requantization *r = k->node->conv.requantization;
    int64_t bytes = type_bytes(k->node->out[0]->type, 1);

    kernel_int(k, "ZERO", r->rounding.zero);
    kernel_int(k, "INPUT_ZERO", r->input_zero);
    kernel_int(k, "Y_BYTES", bytes);
    kernel_text(k, "STORE", bytes == 1 ? "strb" : "strh");
    kernel_callback(k, "finish", finish, k);
    kernel_callback(k, "scale", scale, (void *)k->node);
}
