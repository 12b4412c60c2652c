/* Targets, and the choice of a kernel for each node. */
#ifndef TARGETS_TARGET_H
#define TARGETS_TARGET_H

#include "ir/graph.h"

typedef struct Kernel Kernel;

typedef struct {
    const char *name; /* the stem of its function's name */
    Prim prim;
    void (*write)(Kernel *k);
    bool (*accepts)(const Node *n, const void *traits); /* NULL accepts all */
} KernelRow;

/* A family of tuned kernels, set up for one kind of core. */
typedef struct {
    const KernelRow *kernels; /* the first that accepts a node is used; ends with a NULL name */
    const void *traits;       /* what the family needs to know: tile sizes, registers ... */
    const char *stub;         /* a file under runtime_stub/ whose definitions it brings, or NULL */
} Tuning;

typedef struct {
    const char *name, *summary;
    /* Tried in this order. Any may be NULL. */
    const Tuning *simd_integers, *integers, *floats, *vectors;
    const char *host_flags;  /* that turn its instructions on, or NULL */
    bool (*runs_here)(void); /* whether this machine has what those flags turn on */
    int alignment;           /* of the arena's buffers and of packed weights */
    bool runs_out_of_order;  /* so independent chains of loads are worth interleaving */
} Target;

typedef struct {
    const KernelRow *row;
    const Tuning *tuning; /* NULL for a plain kernel */
} KernelChoice;

/* Ends with a NULL name. */
extern const Target targets[];

/* NULL if there is none. "native" gives the best for this machine. */
const Target *find_target(const char *name);
KernelChoice choose_kernel(const Target *target, const Node *n);

#endif
