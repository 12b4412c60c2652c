/* What kernels know about an instruction set. Each has a folder in isa/. */
#ifndef KERNEL_TARGET_H
#define KERNEL_TARGET_H

#include "ir/type.h"

typedef struct Feature Feature;
typedef struct Kernel Kernel;
typedef struct KernelRow KernelRow;
typedef struct Plane Plane;
typedef struct WinogradTraits WinogradTraits;

/* For the tiles of float products. */
typedef struct {
    int spare_registers;  /* that a multiply-add needs besides its sums and one side's operands */
    int most_rows;        /* of a tile; each may take a pointer */
    int unroll;           /* the most for the innermost loop */
    bool loads_cycles;    /* ox_vf_load_cycle is one instruction */
    bool fuses_slowly;    /* a multiply and an add take 2 cycles, and a multiply-add 3 */
    bool inlines_maths;   /* with one lane too, our polynomials beat libm */
    bool multiplies_bf16; /* OX_ADD_PAIRS is one instruction */
    /* A microkernel for a tile of one row, as in isa/armv7em/add_row.c.in, or NULL */
    const char *row_adder;
} FloatTraits;

/* How many slots of a pixel one multiply takes. */
typedef enum { SLOTS_SINGLY, SLOTS_IN_PAIRS, SLOTS_IN_VECTORS } SlotGrouping;

/* For integer kernels that work in general registers. */
typedef struct {
    SlotGrouping grouping;
    int pixels, filters;            /* the largest tile whose sums stay in registers */
    int filters_alone;              /* the same for a tile of one pixel */
    int pass_slots;                 /* the most that the inner loop is unrolled */
    int plane_outputs;              /* how many outputs of a depthwise filter are summed together */
    double mac_cycles, load_cycles; /* of one multiply-add, and one load among several */
    double output_cycles;           /* to requantise a sum and store it */
    bool loads_only_unsigned;       /* bytes at a fixed offset, so those are stored plus 128 */
    bool reads_nibbles;             /* write_multiply takes them packed, two filters to a byte */
    bool compares_four_bytes;       /* in one instruction */
    /* Microkernels. Each returns the name of a function. Where one is or gives NULL, plain C
     * serves. */
    const char *(*write_multiply)(Kernel *k);
    const char *(*write_chained_multiply)(Kernel *k, int64_t pixels); /* NULL: no chains */
    const char *(*write_plane_filter)(Kernel *k, const Plane *plane);
} ScalarTraits;

/* For integer kernels that work in vector registers. All zero where there are none. */
typedef struct {
    ElemType dot_type;       /* that 8-bit inputs become: int16, or else ox_dot_input */
    ElemType depthwise_type; /* int16 where widening is slower than loading twice the bytes */
    int accumulators;     /* vectors of sums in a convolution's tile; 0 without ox_vi_dot_bytes */
    int panel_vectors;    /* how many of them lie side by side, given enough pixels */
    int depthwise_pixels; /* that share each load of the weights */
    bool scales_doubled;  /* it has ox_vs_scale */
    int64_t band_bytes;   /* of scratch, unless a layer needs more */
} SimdTraits;

typedef struct {
    /* May hold vectors.h, integers.h and floats.h, whose definitions replace the portable ones. */
    const char *folder;
    const KernelRow *kernels; /* that only it has, or NULL */
    int alignment;            /* of the arena's buffers and of packed weights */
    int lanes, registers; /* floats in an ox_vf, and how many of those fit; 0 takes plain kernels */
    int l1_bytes, l2_bytes; /* of data caches; zero for a microcontroller */
    int wait_states;        /* of the flash that such a core usually has */
    int soft_float_cycles;  /* what a float operation takes more where there is no FPU */
    int cramped_cycles;     /* what a step of a plain loop takes more where registers are few */
    bool issues_two;        /* instructions at a time, in order */
    bool runs_out_of_order; /* so independent chains of loads are worth interleaving */
    FloatTraits floats;
    const ScalarTraits *scalars;
    const WinogradTraits *winograd; /* for integers; NULL takes plain C */
    SimdTraits simd;
    const char *host_flags;  /* that turn its instructions on, or NULL */
    bool (*runs_here)(void); /* whether this machine has what those flags turn on */
    const Feature *features; /* that only some such cores have, up to a NULL name; or NULL */
} Isa;

typedef struct {
    const char *name, *summary;
    const Isa *isa;    /* with the traits that its features give */
    unsigned features; /* a bit for each of isa->features that it has */
} Target;

/* What a multiply and an add take more without an FPU, where some of the inputs are zeros. */
static inline double soft_product_cycles(const Isa *isa)
{
    return 1.4 * isa->soft_float_cycles;
}

/* Anything else runs an instruction at a time, and has no RAM to spare. */
static inline bool is_application_core(const Isa *isa)
{
    return isa->l2_bytes > 0;
}

enum { MEMORY_STREAMS = 4 }; /* memory serves this many distant streams faster than it does one */

/* NULL where kernels that work in general registers have no costs to go by. */
static inline const ScalarTraits *costed_scalars(const Isa *isa)
{
    return is_application_core(isa) ? NULL : isa->scalars;
}

#endif
