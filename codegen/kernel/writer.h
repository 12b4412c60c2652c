/* Writing one node's kernel: a C function of pointers.
 *
 * A writer asks for the pointers that it needs, and writes the body. Parameters that the body does
 * not mention are dropped, and kernels with the same text are shared, so keep what differs between
 * layers of one shape behind a pointer. A body that says `return` gives a status; it need not end
 * with one. Any ox_ name that it mentions is copied in from runtime_stub/. */
#ifndef EMIT_KERNEL_H
#define EMIT_KERNEL_H

#include <inttypes.h>

#include "c/templater.h"
#include "ir/known.h"
#include "kernel/target.h"
#include "plan/plan.h"

typedef struct Emitter Emitter;

typedef enum {
    PARAMETER_READ,
    PARAMETER_WRITTEN,
    PARAMETER_CONSTANT,
    PARAMETER_SCRATCH
} ParameterKind;

typedef struct {
    ParameterKind kind;
    const char *name;
    ElemType type;
    const Value *value;   /* read, written */
    Dim offset;           /* into the value, in elements */
    const Tensor *tensor; /* constant */
    bool is_packed;       /* a constant that the writer made, which is aligned for the target */
    int64_t bytes;        /* scratch */
    bool may_be_overwritten;
    Lead lead;
} KernelParameter;

/* A pointer that is read or written through strides. */
typedef struct {
    const char *name;
    ElemType type;
    Access access;
} Operand;

struct Kernel {
    Emitter *emitter;
    Plan *plan;
    Arena *arena;
    const Node *node;
    int step; /* the node's position in its graph */
    const Target *target;
    const void *traits;
    const Options *options;
    Text body;
    Templater templater;
    LIST(KernelParameter) parameters;
    const Operand *epilogue_operands;
    int temporaries;
};

/* Pointers. Each also sets ${NAME_type}. Values have only their element's alignment; scratch and
 * packed constants have the target's. */

/* v's elements, dense. A view that is not dense is copied first. */
Operand kernel_input(Kernel *k, const Value *v, const char *name);
/* v as it lies, with no copy. */
Operand kernel_strided(Kernel *k, const Value *v, const char *name);
Operand kernel_output(Kernel *k, int index, const char *name);
void kernel_constant(Kernel *k, const Tensor *t, const char *name);
void kernel_scratch(Kernel *k, ElemType type, int64_t count, const char *name);
/* Output 0 may share memory with this input, provided that it starts at least `lead` bytes before
 * the input does. */
void kernel_may_overwrite(Kernel *k, const char *name, int64_t lead);
/* Output 0 may start just where this input does, but not overlap it in any other way. */
void kernel_may_replace(Kernel *k, const char *name);

/* Templates. All have ${STATUS_BAD_INDEX} and the other statuses. */

void kernel_int(Kernel *k, const char *name, int64_t number);
void kernel_size(Kernel *k, const char *name, Dim size);
void kernel_text(Kernel *k, const char *name, const char *text);
void kernel_callback(Kernel *k, const char *name, TemplateCallback callback, void *data);
/* Appends codegen/kernels/PATH to the body, or to `out`. */
void kernel_render(Kernel *k, const char *path);
void kernel_render_into(Kernel *k, const char *path, Text *out);
/* Renders a whole function, which calls itself ${name}, for kernels to share. Returns its name. */
const char *kernel_helper(Kernel *k, const char *stem, const char *path);

/* Pieces of C */

const char *c_type(ElemType type);
const char *size_code(const Kernel *k, Dim size);
const char *literal(Arena *arena, ElemType type, Scalar value);
const char *status_code(const Kernel *k, Status status);
/* An element as an expression: a narrow float's bits, or a packed integer's value. */
const char *element(const Kernel *k, const Operand *operand, const char *index);
void store_element(const Kernel *k, Text *out, const Operand *operand, const char *index,
                   const char *value);

/* Expressions (expression.c). Each may first write declarations to `out`. */

const char *scalar_code(Kernel *k, ScalarOp op, ElemType type, const char *a, const char *b);
/* `operands` and `result` are what S_INPUT and S_RESULT stand for. */
const char *expr_code(Kernel *k, Text *out, const Expr *expr, const char *const *operands,
                      const char *result);
/* The value that `op` leaves unchanged. */
const char *identity_code(Kernel *k, ScalarOp op, ElemType type);

/* Declares output `y` and the epilogue's operands, and sets up %call store(index, value) and
 * %call store(index, value, channel), which do what store_result does. */
void kernel_result(Kernel *k);
/* Applies the epilogue to `value`, and stores it in y[index]. `channel`, the position along the
 * last axis, may be NULL. */
void store_result(Kernel *k, Text *out, const char *index, const char *value, const char *channel);

/* Loop nests (loops.c) */

typedef struct {
    Shape shape;
    const char *index[MAX_RANK]; /* NULL for an axis without a loop */
    int depth;
} Loops;

/* Joins neighbouring axes that all the operands step through evenly. */
void merge_axes(Shape *shape, Operand *operands, int count);
/* One loop for each axis that is longer than 1, over variables named after `stem`. */
Loops open_loops(Kernel *k, Shape shape, const char *stem);
void close_loops(Kernel *k, const Loops *loops);
const char *index_code(const Kernel *k, const Loops *loops, const Access *access);

#endif
