/* What an operator's decomposition works with. Each ops/NAME.c defines a table NAME_ops. */
#ifndef DECOMPOSE_CORE_OP_H
#define DECOMPOSE_CORE_OP_H

#include <inttypes.h>
#include <math.h>

#include "frontend/model.h"
#include "ir/build.h"
#include "ir/known.h"

typedef struct Decomposer Decomposer;
typedef struct Op Op;
typedef struct Sequence Sequence;

typedef struct {
    const char *name;
    void (*decompose)(Op *op);
    int since;          /* of several rows for one name, the newest that fits is used */
    const char *domain; /* NULL for the default one */
    int variant;        /* lets rows share a function */
    bool keeps_types;   /* `input` does not widen narrow types */
} OpRow;

struct Op {
    Module *m;
    Arena *arena;
    const OnnxNode *node;
    int version; /* the opset in which this form of the operator appeared */
    int variant;
    Decomposer *decomposer;
    const OpRow *row;
    bool *attribute_is_read;
};

/* What an ONNX value has become. */
typedef struct {
    Value *tensor;
    const Sequence *sequence;
    Value *present;     /* optionals: a bool scalar */
    const Tensor *keys; /* maps: `tensor` has the values, along its last axis */
} Binding;

/* Fails this node. Say what is wrong, then "\nhelp: " and the way out. */
#define refuse(op, ...) fail((op)->m->context, __VA_ARGS__)

/* Operands. Narrow types arrive widened, and set_output rounds to the output's type. */

int input_count(const Op *op);
bool has_input(const Op *op, int index);
Value *input(Op *op, int index);
/* NULL if it is absent. */
Value *optional_input(Op *op, int index);
Value *raw_input(Op *op, int index);
/* A one-element input as a scalar, or `otherwise` in `type` if it is absent. */
Value *scalar_input(Op *op, int index, ElemType type, double otherwise);
Binding input_binding(Op *op, int index);

int output_count(const Op *op);
bool has_output(const Op *op, int index);
ElemType output_type(const Op *op, int index);
/* Does nothing if the node has no such output. */
void set_output(Op *op, int index, Value *v);
void set_output_binding(Op *op, int index, Binding binding);

/* Values that decide a shape or an axis.
 * One that only run time knows is refused, with the way out. */

typedef struct {
    int count;
    Dim *items;
} Sizes;

/* NULL if the value depends on the model's inputs. */
const Tensor *try_evaluate(Op *op, Value *v);
/* `role` names it in messages. */
const Tensor *evaluate(Op *op, Value *v, const char *role);
const Tensor *constant_input(Op *op, int index);
/* A one-element constant input. */
int64_t int_input(Op *op, int index);
/* Integers that may depend on run-time dimensions. */
Sizes sizes_input(Op *op, int index);
Shape shape_input(Op *op, int index);
/* Old versions take as an attribute what new ones take as an input. NULL if neither is given. */
const Tensor *attr_or_input(Op *op, const char *name, int index);

/* Attributes, with the schema's defaults. One that differs from its default must be read. */

/* Whether the node itself gives it. */
bool has_attr(const Op *op, const char *name);
/* Numbers, strings and lists of them come as tensors too. NULL if it has no value. */
const Tensor *attr_tensor(Op *op, const char *name);
int64_t attr_int(Op *op, const char *name);
int64_t attr_int_or(Op *op, const char *name, int64_t otherwise);
double attr_float(Op *op, const char *name);
double attr_float_or(Op *op, const char *name, double otherwise);
const char *attr_string(Op *op, const char *name);
/* The value's position among `choices`, which spaces separate; 0 if it has no value. */
int attr_choice(Op *op, const char *name, const char *choices);
/* Fills `values` from a list of exactly `count`, or with `otherwise`. */
void attr_ints(Op *op, const char *name, int count, int64_t otherwise, int64_t *values);
int attr_axis(Op *op, const char *name, int rank);
const OnnxGraph *attr_graph(Op *op, const char *name);
/* For an attribute that can't change the result, or that the checker has applied. */
void ignore_attr(Op *op, const char *name);

/* Shapes */

/* From [-rank, rank) to [0, rank). */
int valid_axis(Op *op, int64_t axis, int rank);
/* A bit for each axis in a list. axis_mask refuses one that is listed twice. */
unsigned axis_set(Op *op, const Tensor *axes, int rank);
unsigned axis_mask(Op *op, const Tensor *axes, int rank);
void require_rank(Op *op, const Value *v, int lowest, int highest);
/* `what` is as for require_equal. */
void require_shape(Op *op, const Value *v, Shape shape, const char *what);
/* A size that must be known now. `what` is a noun phrase. */
int64_t fixed_size(Op *op, Dim size, const char *what);

/* Strings in the core are slots of one size throughout a model. */
ElemType string_type(const Op *op);
/* As `constant`, for tensors that may hold strings. */
Value *model_constant(Op *op, const Tensor *t);

/* Decomposes a subgraph into the graph being built. Returns its outputs. */
const Binding *decompose_subgraph(Op *op, const OnnxGraph *graph, const Binding *inputs);

#endif
