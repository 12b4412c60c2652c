/* What the integer kernels know about a core, and what they all use. */
#ifndef TARGETS_INTEGER_CORE_H
#define TARGETS_INTEGER_CORE_H

#include "kernel/integer_layer.h"

typedef enum { CORE_GENERIC, CORE_ARMV6M, CORE_DSP, CORE_RV32 } CoreKind;

typedef struct {
    CoreKind kind;
    const char *multiply; /* the template that multiplies a tile */
    int pixels, filters;  /* the largest tile whose sums stay in registers */
    int filters_alone;    /* the same for a tile of one pixel */
    int pass_slots;       /* the most that the inner loop is unrolled */
    int plane_outputs;    /* how many outputs of a depthwise filter are summed together */
} Core;

static inline const Core *core_of(const Kernel *k)
{
    return k->traits;
}

/* Sets up, for templates in kernels/integer/:
 *
 *     %call include(FILE, NAME=number ...)
 *     %call assembly(FILE)             bare assembly, as one __asm__ statement for each paragraph
 *     %call unroll(iterations, most)   before a loop; does nothing if flash comes first
 *     %call nest(FILE, index, iterations, most, ...)
 *                                      FILE in such loops; one of a single iteration is left out */
void set_up_templates(Kernel *k);
/* What %call unroll does. `iterations` is C. */
void unroll_loop(const Kernel *k, Text *out, const char *iterations, int64_t most);

typedef struct {
    const char *name;
    int64_t value;
} NamedNumber;

void kernel_numbers(Kernel *k, const NamedNumber *numbers, int count);
/* Sets a variable to C, or to a number if that is what it spells. */
void kernel_code(Kernel *k, const char *name, const char *code);
/* `base` plus `step` for each iteration of the loop. */
const char *pointer_code(const Kernel *k, const char *base, const Loops *loop, Dim step);

/* Sets ${ZERO}, ${INPUT_ZERO}, ${Y_BYTES}, the instruction ${STORE}, and how sums become outputs:
 *
 *     %call finish(output, sum, multiplier, zero)   in C; without `zero`, it adds the layer's own
 *     %call scale(sum, multiplier, zero, spare)     in DSP assembly, leaving it in `sum` */
void set_up_requantization(Kernel *k);

/* C for an int32 `sum` times `multiplier`, rounded to steps. */
const char *scaled_sum_code(const Kernel *k, const Rounding *r, const char *sum,
                            const char *multiplier);

bool accepts_conv(const Node *n, const void *traits);
void write_tiled_conv(Kernel *k);
bool accepts_depthwise(const Node *n, const void *traits);
void write_planar_depthwise(Kernel *k);
bool accepts_pool(const Node *n, const void *traits);
void write_tiled_pool(Kernel *k);
bool accepts_rescale(const Node *n, const void *traits);
void write_narrow_rescale(Kernel *k);
void write_unrolled_lookup(Kernel *k);

#endif
