/* The state of a decomposition; for the files beside this one alone. */
#ifndef DECOMPOSE_CORE_DECOMPOSER_H
#define DECOMPOSE_CORE_DECOMPOSER_H

#include "decompose/core/decompose.h"
#include "decompose/core/op.h"
#include "decompose/core/open_rank.h"

/* The step of a loop that has no bound so far. */
typedef struct {
    int symbol; /* its index */
    bool decides_size;
} OpenStep;

/* An open axis that nothing gives a size. */
typedef struct {
    const char *name, *input;
    int axis;
} UnsizedAxis;

typedef LIST(UnsizedAxis) UnsizedAxes;

struct Decomposer {
    Module *m;
    const Model *model;
    const InputFacts *facts;
    Binding *bindings;    /* by OnnxValue.id; all zero after an error */
    Table rows;           /* by schema */
    Table symbols;        /* input dimensions, by name */
    Table tied_inputs;    /* those whose sample values went into the graph */
    Table named_sizes;    /* the symbols for long sizes, by expression and graph */
    OpenRank *open_ranks; /* by OnnxValue.id */
    ElemType string_type;
    bool has_noted_capacity;
    LIST(OpenStep *) open_steps;
    Interface interface;
    UnsizedAxes unsized;
    bool has_inputs; /* all are bound, without an error */
    int finished_nodes;
};

extern const OpRow *const op_families[]; /* the build lists the files in ops/ */
extern const OpRow custom_row;           /* for the nodes that --custom-op binds */

/* NULL if the operator has no decomposition. */
const OpRow *find_row(const Schema *schema);
/* Needs d->m, d->model and d->facts. Reports every error but those in d->unsized. */
bool try_decomposing(Decomposer *d);
void bind_inputs(Decomposer *d);
void bind_outputs(Decomposer *d);
ElemType choose_string_type(const Decomposer *d);
Value *core_constant(Decomposer *d, const Tensor *t);
void check_attributes_were_read(Op *op);

static inline ElemType core_type(const Decomposer *d, ElemType type)
{
    return type == TYPE_STRING ? d->string_type : type;
}

#endif
