/* How sums become outputs, in DSP assembly. */
#include <stdlib.h>

#include "isa/armv7em/dsp.h"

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

/* Shifts the sum right first, which costs nothing. */
static void saturate(Text *out, const Rounding *r, const char *sum, int shift, const char *spare)
{
    SaturatedRange s = saturation_for(r);

    text_line(out, "%s %s, #%d, %s%s", s.instruction, sum, s.bits, sum,
              shift ? format(out->arena, ", asr #%d", shift) : "");
    if (r->low != s.low)
        clamp_to(out, sum, "lt", r->low, spare);
    if (r->high != s.high)
        clamp_to(out, sum, "gt", r->high, spare);
}

static const Rounding *rounding_of(const Node *n)
{
    return last_step(n->expr)->rounding;
}

static void scale(void *node, Text *out, const char *const *arguments)
{
    const Rounding *r = rounding_of(node);
    const char *sum = arguments[0];

    if (r->shift < 32)
        text_line(out, "lsl %s, %s, #%d", sum, sum, 32 - r->shift);
    if (r->has_ties)
        scale_to_even(out, r->margin << (32 - r->shift), arguments);
    else
        text_line(out, "smmlar %s, %s, %s, %s", sum, sum, arguments[1], arguments[2]);
    saturate(out, r, sum, 0, arguments[3]);
}

/* The fraction bits in the high word of 256 times a sum, times its multiplier. With none, the sum
 * is shifted back before it is scaled. */
static int fraction_bits(const Node *n)
{
    const Rounding *r = rounding_of(n);

    return r->has_ties ? 0 : (int)max64(r->shift - 24, 0);
}

/* The zero point gets those bits, and the half that rounds. */
static void raise_zero(void *node, Text *out, const char *const *arguments)
{
    int bits = fraction_bits(node);

    if (!bits)
        return;
    text_line(out, "lsl %s, %s, #%d", arguments[0], arguments[0], bits);
    text_line(out, "add %s, %s, #%d", arguments[0], arguments[0], 1 << (bits - 1));
}

static void scale_raised(void *node, Text *out, const char *const *arguments)
{
    const char *sum = arguments[0];
    int bits = fraction_bits(node);

    if (bits) {
        text_line(out, "smmla %s, %s, %s, %s", sum, sum, arguments[1], arguments[2]);
        saturate(out, rounding_of(node), sum, bits, arguments[3]);
    } else {
        text_line(out, "asr %s, %s, #8", sum, sum);
        scale(node, out, arguments);
    }
}

void set_up_dsp_rounding(Kernel *k)
{
    kernel_callback(k, "scale", scale, (void *)k->node);
    kernel_callback(k, "raise_zero", raise_zero, (void *)k->node);
    kernel_callback(k, "scale_raised", scale_raised, (void *)k->node);
}
