/* Writing the body of a kernel that has been planned.
 *
 * Any ox_ name in it is copied in from the runtime. Every template has ${NAME_type} for each
 * parameter, ${lanes}, ${T} for the type before the epilogue, and:
 *
 *     %call store(index, value[, channel])                   as store_result
 *     %call store_vector(index, value[, channel[, count]])   as store_vector_result
 *     %call parallel(loops)                                  as write_parallel
 *     %call poll(outputs)                                    as write_poll
 *     %call unroll(turns, most)                              as unroll_loop
 *     %call include(path)                                    as kernel_render_into
 *     %with assembly ... %end                                as write_assembly
 *     ${STATUS_BAD_INDEX} and the other statuses             if the plan can fail */
#ifndef KERNEL_WRITER_H
#define KERNEL_WRITER_H

#include "c/templater.h"
#include "c/unit.h"
#include "kernel/plan.h"

struct Kernel {
    const KernelPlan *plan;
    Unit *unit;
    Arena *arena;
    const Node *node;
    const Isa *isa;
    Text body;
    Templater templater;
    int temporaries;
};

/* Has the plan's row write its body. */
const char *kernel_body(Unit *u, const KernelPlan *plan);

Operand kernel_operand(const Kernel *k, const char *name);
/* A copy of them all, in the plan's order. */
Operand *kernel_operands(const Kernel *k);

/* Templates */

void kernel_int(Kernel *k, const char *name, int64_t number);
void kernel_size(Kernel *k, const char *name, Dim size);
/* If the C spells a number, templates can calculate with it. */
void kernel_text(Kernel *k, const char *name, const char *code);
void kernel_callback(Kernel *k, const char *name, TemplateCallback callback, void *data);
/* Lets templates do arithmetic on these C variables, so that ${i * 1 + 0} comes out as `i`. Spaces
 * separate the names. */
void name_c_variables(Kernel *k, const char *names);
/* Sets ${outer}, ${length} and ${inner}: the element counts before, along and after an axis. */
void kernel_axis_sizes(Kernel *k, Shape shape, int axis);
/* Appends codegen/PATH to the body, or to `out`. */
void kernel_render(Kernel *k, const char *path);
void kernel_render_into(Kernel *k, const char *path, Text *out);
/* Renders a whole function, which calls itself ${name}, for kernels to share. Returns its name. */
const char *kernel_helper(Kernel *k, const char *stem, const char *path);

/* Pieces of C */

const char *size_code(const Kernel *k, Dim size);
/* An element as an expression: a narrow float's bits, or a packed integer's value. */
const char *element(const Kernel *k, const Operand *operand, const char *index);
void store_element(const Kernel *k, Text *out, const Operand *operand, const char *index,
                   const char *value);
/* Shares the next loops, which are nested, among the plan's threads, unless each has its share
 * already. */
void write_parallel(const Kernel *k, Text *out, const char *loops);
/* Lets a watchdog in, if the kernel is long, before this many outputs are computed. */
void write_poll(const Kernel *k, Text *out, int64_t outputs);
/* A whole function's assembly, as one __asm__ statement for each paragraph. What follows an @ is a
 * comment. It may take stack only by pushing, which is counted. */
void write_assembly(const Kernel *k, Text *out, const char *assembly);

/* Index arithmetic, with what is constant worked out (indexing.c) */

const char *sum_of(const Kernel *k, const char *a, const char *b);
const char *plus(const Kernel *k, const char *base, Dim offset);
const char *times(const Kernel *k, const char *code, Dim factor);
const char *quotient_of(const Kernel *k, const char *code, Dim divisor);
const char *remainder_of(const Kernel *k, const char *code, Dim divisor);
/* " + 3", " - 3", or nothing. */
const char *plus_number(const Kernel *k, int64_t number);
const char *address_code(const Kernel *k, const Operand *operand, const char *index);

/* Expressions (expression.c). Each may first write declarations to `out`. */

const char *scalar_code(Kernel *k, ScalarOp op, ElemType type, const char *a, const char *b);
/* `operands` and `result` are what S_INPUT and S_RESULT stand for. */
const char *expr_code(Kernel *k, Text *out, const Expr *expr, const char *const *operands,
                      const char *result);
/* For each step, how many others read it. */
int *count_step_uses(Arena *arena, const Expr *expr);
/* The value that `op` leaves unchanged. */
const char *identity_code(Kernel *k, ScalarOp op, ElemType type);
/* The pointer to one of the epilogue's operands, and where it is read for y[index]. */
const Operand *epilogue_operand(const Kernel *k, int operand);
const char *epilogue_index(Kernel *k, int operand, const char *index, const char *channel);
/* Applies the epilogue to `value`, and stores it in y[index]. `channel`, the position along the
 * last axis, may be NULL. */
void store_result(Kernel *k, Text *out, const char *index, const char *value, const char *channel);

/* Loops (loops.c) */

typedef struct {
    Shape shape;
    const char *index[MAX_RANK]; /* NULL for an axis without a loop */
    int depth;
} Loops;

/* Positions [first, end), `step` at a time. */
typedef struct {
    Dim first, end;
    int64_t step;
    bool has_siblings; /* whose variables it must be kept apart from */
} Span;

/* Joins neighbouring axes that all the operands step through evenly. */
void merge_axes(Shape *shape, Operand *operands, int count);
/* One loop for each axis that is longer than 1, over variables named after `stem`. */
Loops open_loops(Kernel *k, Shape shape, const char *stem);
void close_loops(Kernel *k, const Loops *loops);
const char *index_code(const Kernel *k, const Loops *loops, const Access *access);
/* The position among all those of the loops. */
const char *flat_index(const Kernel *k, const Loops *loops);
/* The operand's element that the loops are at. */
const char *element_at(const Kernel *k, const Loops *loops, const Operand *operand);
/* Returns C for the position: `variable`, or a number where one step leaves no need for a loop. */
const char *open_span(Kernel *k, const char *variable, Span span);
/* The same, with the positions shared out among threads. */
const char *open_shared_span(Kernel *k, const char *variable, Span span);
void close_span(Kernel *k, Span span);

#endif
