#include "kernel/vector/blocks.h"

void set_block_variables(Kernel *k, Rounding r)
{
    ElemType type = k->node->out[0]->type;
    int64_t middle = type == TYPE_UINT16 ? -INT16_MIN : 0;

    const char *margin = r.has_ties ? format(k->arena, ", %d", r.margin) : "";

    kernel_int(k, "BLOCK", block_size(k->isa));
    kernel_text(k, "TIES", r.has_ties ? "_to_even" : "");
    kernel_text(k, "MARGIN", margin);
    /* The zero point of a 16-bit result must be added before the sum is narrowed. */
    kernel_text(k, "SCALING",
                format(k->arena, "%d, %" PRId64 "%s", r.shift, is_byte(type) ? 0 : r.zero - middle,
                       margin));
    kernel_text(k, "STORE", is_byte(type) ? "ox_store_bytes" : "ox_store_words");
    kernel_text(k, "BOUNDS",
                format(k->arena, "%d, %" PRId64 ", %" PRId64,
                       is_byte(type) ? r.zero : is_signed(type), r.low - middle, r.high - middle));
}
