/* Planning a node's kernel. A kernel is a C function of pointers.
 *
 * A plan states every fact that others need: the pointers, the scratch, how the output may overlap
 * an input, whether it can fail, and what it costs. No C exists yet. Kernels with the same text are
 * shared, so keep what differs between layers of one shape behind a pointer. */
#ifndef KERNEL_PLAN_H
#define KERNEL_PLAN_H

#include "ir/known.h"
#include "kernel/target.h"
#include "plan/plan.h"

/* Flash with wait states is taken to be like an STM32L4's, whose caches are among the smallest. */
enum { FLASH_READ_BYTES = 8, CODE_CACHE_BYTES = 1024, DATA_CACHE_BYTES = 256 };

enum { MOST_MACS_BETWEEN_POLLS = 200000 };

typedef struct KernelPlan KernelPlan;
typedef struct GraphPlan GraphPlan;

/* Rows come in arrays that end with a NULL name. */
struct KernelRow {
    const char *name; /* the stem of its function's name */
    Prim prim;
    bool (*plan)(KernelPlan *p); /* false: not for this node */
    void (*write)(Kernel *k);
};

/* A pointer that is read or written through strides. */
typedef struct {
    const char *name;
    ElemType type;
    Access access;
} Operand;

typedef enum {
    PARAMETER_READ,
    PARAMETER_WRITTEN,
    PARAMETER_CONSTANT,
    PARAMETER_SCRATCH
} ParameterKind;

typedef const Tensor *(*Packer)(const KernelPlan *p);

typedef struct {
    ParameterKind kind;
    Operand operand;
    const Value *value;   /* read, written */
    Dim offset;           /* into the value, in elements */
    const Tensor *tensor; /* constant; NULL until `pack` has made it */
    Packer pack;
    const char
        *layout;   /* of a constant that the kernel lays out, which is aligned for the target */
    int64_t count; /* of scratch */
    const char *own_name; /* of one thread's part of the scratch, if each has one */
    bool holds_bodies;    /* scratch that is the arena of the node's bodies */
    bool may_be_overwritten;
    Lead lead;
    Buffer *buffer;    /* set when the plan is selected; a constant has none */
    const char *array; /* C for a constant's elements, set when the layers are listed */
} Parameter;

struct KernelPlan {
    /* The question */
    Arena *arena;
    const Node *node;
    const Isa *isa;
    Goal goal;
    int threads;     /* that the layer is worth */
    int wait_states; /* for each FLASH_READ_BYTES of code or weights that no cache holds */
    MemoryPlan *memory;
    GraphPlan *bodies[2];

    /* The answer. The name and the estimates start as those of a plain loop. */
    const KernelRow *row;
    const char *name;
    double cycles;
    int64_t code_bytes, weight_bytes, scratch_bytes;
    bool can_fail, reads_sizes;
    bool is_inline, is_empty; /* its statements are too few for a function, or there are none */
    bool is_tuned;
    bool has_shares; /* one loop over the threads holds all the work; see threads.h */
    bool is_long;    /* so it must poll within itself, through write_poll or its bodies */
    LIST(Parameter) parameters;
    int first_extra;      /* the parameter that is the epilogue's first operand */
    Values left_in_place; /* operands that their producers write straight into the output */
    const void *choices;  /* tile, packing, unrolling: the writer's own */

    bool overwrites; /* set when it is selected: the output may lie over an input */
    int layer;       /* its number, set when the layers are listed */
};

struct GraphPlan {
    MemoryPlan *memory;
    KernelPlan **kernels; /* for each step; NULL where there is nothing to do */
    bool can_fail, calls_failing, reads_sizes, uses_arena;
};

/* Zeroed room for a kernel's choices, which its writer finds at k->plan->choices. */
#define PLAN_CHOICES(p, T) ((T *)((p)->choices = NEW((p)->arena, T)))

/* v's strides, with any offset. */
Operand operand_of(const Value *v);

/* Pointers, in the order of the function's parameters. The writer must use each. Values have only
 * their element's alignment; scratch and packed constants have the target's. */

/* v's elements, dense. A view that is not dense is copied first. A NULL value declares nothing. */
Operand plan_input(KernelPlan *p, const Value *v, const char *name);
/* v as it lies, with no copy. */
Operand plan_strided(KernelPlan *p, const Value *v, const char *name);
Operand plan_output(KernelPlan *p, int index, const char *name);
/* The epilogue's operands, and output `y`. */
void plan_result(KernelPlan *p);
/* All the operands of an element-by-element kernel, and then `y`. If it goes through the output in
 * order, that may overwrite them. Returns those operands. */
Operand *plan_elementwise(KernelPlan *p, int count, bool goes_in_order);
/* `layout` says in words what the array holds. */
void plan_constant(KernelPlan *p, const Tensor *t, const char *name, const char *layout);
/* The same for about `count` elements, which are packed only if the plan is selected. */
void plan_packed(KernelPlan *p, ElemType type, int64_t count, Packer pack, const char *name,
                 const char *layout);
void plan_scratch(KernelPlan *p, ElemType type, int64_t count, const char *name);
/* Output 0 may share memory with this input, provided that it starts at least `lead` bytes before
 * the input does. */
void plan_overwrite(KernelPlan *p, const char *name, int64_t lead);
/* Output 0 may start just where this input does, but not overlap it in any other way. */
void plan_replace(KernelPlan *p, const char *name);
/* A rough estimate, for a kernel without a finer one: against a plain loop, it is `speedup` times
 * as fast, and has this much more code. Returns true. */
bool plan_gain(KernelPlan *p, double speedup, int64_t code_bytes);
/* The cycles that are lost in reading this much code or weights past the caches. */
double flash_waits(const KernelPlan *p, double bytes);
/* NULL if there is none. */
Parameter *find_parameter(const KernelPlan *p, const char *name);

#endif
