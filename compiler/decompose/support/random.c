#include "decompose/support/random.h"

#include <string.h>

Value *random_uniform(Op *op, ElemType type, Shape shape)
{
    double seed = attr_float_or(op, "seed", 0);
    Call call = new_call(op->m, "random");
    uint64_t bits;

    memcpy(&bits, &seed, sizeof bits);
    call.routine->has_effects = true; /* so that it is never folded, nor merged with another draw */
    call_text(&call, "seed", format(op->arena, "%#" PRIx64 "ull", bits));
    call_int(&call, "bits", type_bits(type));
    call_size(&call, "count", element_count(shape));
    call_output(&call, "y", type, shape);
    return *finish_call(&call);
}
