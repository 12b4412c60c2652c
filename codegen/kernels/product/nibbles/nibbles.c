#include "kernels/product/nibbles/nibbles.h"

enum { HALF_BLOCK = NIBBLE_BLOCK / 2 };

void pack_nibbles(uint8_t *to, const uint8_t *weights, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i / NIBBLE_BLOCK * HALF_BLOCK + i % HALF_BLOCK] |=
            i % NIBBLE_BLOCK < HALF_BLOCK ? weights[i] >> 4 : weights[i];
}

void plan_integer_weights(KernelPlan *p, const IntegerLayer *layer, int64_t count, int64_t panel,
                          Packer pack, const char *layout)
{
    /* Threads would each need scratch of their own. */
    if (!layer->has_nibbles || p->threads > 1) {
        plan_packed(p, TYPE_INT8, count, pack, "weights", layout);
        return;
    }
    plan_packed(p, TYPE_INT32, ceil_div(count, 8), pack, "weights",
                format(p->arena, "%s, two to a byte", layout));
    plan_scratch(p, TYPE_INT32, (round_up(panel, NIBBLE_BLOCK) + NIBBLE_BLOCK) / 4, "unpacked");
}

const Tensor *as_planned(const KernelPlan *p, const Tensor *bytes)
{
    if (!find_parameter(p, "unpacked"))
        return bytes;

    int64_t count = tensor_count(bytes);
    Tensor *words = new_tensor(p->arena, TYPE_INT32, SHAPE(dim(round_up(count, NIBBLE_BLOCK) / 8)));
    pack_nibbles(words->data, bytes->data, count);
    return words;
}

void set_nibble_variables(Kernel *k)
{
    kernel_int(k, "HAS_NIBBLES", find_parameter(k->plan, "unpacked") != NULL);
}
