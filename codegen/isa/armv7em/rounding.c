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

static void scale(void *data, Text *out, const char *const *arguments)
{
    const Rounding *r = last_step(((const Node *)data)->expr)->rounding;
    SaturatedRange s = saturation_for(r);
    const char *sum = arguments[0];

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

void set_up_dsp_rounding(Kernel *k)
{
    kernel_callback(k, "scale", scale, (void *)k->node);
}
