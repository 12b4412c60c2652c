/* Depthwise convolutions that take two taps in each multiply.
 *
 * The inputs of two taps are zipped, so that each lane holds a channel's pair. Rows of the window
 * pair up, which lets neighbouring pixels share the zipping; a last, odd row pairs its columns. */
#include "isa/x86/kernels.h"
#include "kernels/depthwise/simd.h"

enum { MOST_COLUMNS = 7, ZIP_CHANNELS = 4 /* that go to one half before the other has its turn */ };

/* The channel of a block that a lane of its two vectors holds. */
static int64_t zipped_channel(const Isa *isa, int64_t lane)
{
    int64_t half = lane / isa->lanes, place = lane % isa->lanes;

    return (place / ZIP_CHANNELS * 2 + half) * ZIP_CHANNELS + place % ZIP_CHANNELS;
}

static int64_t pair_count(const Sweep *s)
{
    return s->rows.size / 2 * s->columns.size + s->rows.size % 2 * ceil_div(s->columns.size, 2);
}

/* The tap in one half of a pair, or -1. */
static int64_t paired_tap(const Sweep *s, int64_t pair, int half)
{
    int64_t columns = s->columns.size, upright = s->rows.size / 2 * columns;
    int64_t last_column = (pair - upright) * 2 + half;

    if (pair < upright)
        return (pair / columns * 2 + half) * columns + pair % columns;
    return last_column < columns ? 2 * upright + last_column : -1;
}

/* The channels repeat to fill the last block. */
static const Tensor *pack_pairs(const KernelPlan *p)
{
    const Bands *b = p->choices;
    int64_t block = block_size(p->isa), pairs = pair_count(&b->sweep);
    int64_t count = round_up(b->channels, block) * pairs * 2;
    Tensor *packed = new_tensor(p->arena, TYPE_INT16, SHAPE(dim(count)));

    for (int64_t i = 0; i < count; i++) {
        int64_t lane = i / 2 % block, row = i / 2 / block;
        int64_t channel = row / pairs * block + zipped_channel(p->isa, lane);
        int64_t tap = paired_tap(&b->sweep, row % pairs, (int)(i % 2));
        set_int(packed, i, tap < 0 ? 0 : layer_weight(&b->layer, channel % b->channels, tap));
    }
    return packed;
}

static void zip_constants(KernelPlan *p, const char *name)
{
    Parameter *constants = find_parameter(p, name);
    Tensor *zipped = new_tensor(p->arena, TYPE_INT32, constants->tensor->shape);

    for (int64_t i = 0, block = block_size(p->isa); i < tensor_count(zipped) / block * block; i++)
        copy_element(zipped, i, constants->tensor,
                     i - i % block + zipped_channel(p->isa, i % block));
    constants->tensor = zipped;
    constants->layout = "[block][channel], in the order of zipped lanes";
}

bool plan_paired_depthwise(KernelPlan *p)
{
    Bands *b = PLAN_CHOICES(p, Bands);
    ElemType type = p->node->in[IN_DATA]->type;

    if (!is_byte(type) || !describe_depthwise(p, b, type) || b->sweep.columns.size > MOST_COLUMNS)
        return false;
    plan_packed(p, TYPE_INT16, b->channels * pair_count(&b->sweep) * 2, pack_pairs, "weights",
                "[block][pair of taps][zipped channel][2], less their zero points");
    double_multipliers(b);
    plan_depthwise_lines(p, b);
    zip_constants(p, "bias");
    zip_constants(p, "multipliers");
    return plan_gain(p, 1.3, 500);
}

void write_paired_depthwise(Kernel *k)
{
    kernel_text(k, "LOAD", byte_loader(k->node->in[IN_DATA]->type));
    write_depthwise_lines(k, "isa/x86/paired_depthwise.c.in");
}
