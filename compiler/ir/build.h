/* Builds primitives into the graph under construction, and holds their shape rules.
 *
 * A rule that is refuted fails with a message about the current node. One that depends on run-time
 * sizes becomes a check. Small integer results are folded at once, symbolically. Negative axes
 * count from the end. Nest at most one building call in an argument list: C leaves their order
 * open, and the output must be reproducible. */
#ifndef IR_BUILD_H
#define IR_BUILD_H

#include "ir/graph.h"

/* Shape rules that the verifier applies too (build/shapes.c) */

Shape padded_shape(Shape shape, const Padding *padding);
Shape reduced_shape(Shape shape, unsigned axes);
/* The output's shape, for a primitive that has operands, but no body or routine, and is no view. */
Shape ruled_shape(const Node *n);
Value *add_ruled_output(Node *n, ElemType type);

/* Sources (build/sources.c) */

Value *graph_input(Module *m, ElemType type, Shape shape);
Value *constant(Module *m, const Tensor *t);
Value *scalar(Module *m, ElemType type, double number);
Value *integer(Module *m, ElemType type, int64_t number);
/* A scalar of the type of `like`. */
Value *number_like(const Value *like, double number);
Value *zeros(Module *m, ElemType type, Shape shape);
/* int64[count]: 0, 1, 2 ... */
Value *iota(Module *m, Dim count);
/* An integer or bool tensor of fixed shape with these elements. */
Value *dimension_tensor(Module *m, ElemType type, Shape shape, const Dim *elements);
/* A size as a scalar of any numeric type. */
Value *dimension(Module *m, ElemType type, Dim size);

/* Checks (build/sources.c) */

/* As `fail`, for shapes that don't fit. Within a branch, it records m->misfit and is no error. */
_Noreturn void fail_to_fit(Module *m, const char *format, ...) PRINTF_LIKE(2);
/* Returns whichever of the two is simpler. `what` is a plural, such as "inner dimensions". */
Dim require_equal(Module *m, Dim a, Dim b, const char *what);
void require_at_most(Module *m, Dim a, Dim b, Status status, const char *what);
/* Every element of the bool tensor must be true. */
void require_true(Value *condition, Status status, const char *what);
/* Sets `symbol` to a one-element integer tensor, or returns `status` if that is out of bounds. */
void set_size(Dim symbol, Value *number, Status status);
/* A one-element integer tensor as a size that must lie in [low, high]. */
Dim size_from(Value *number, const char *name, int64_t low, int64_t high, Status status);

/* Movement (build/movement.c) */

/* Reads x, taken as dense, through `access`. Views of views merge where they can. */
Value *view(Value *x, Shape shape, const Access *access);
/* The dense value that x reads, and how. For anything but a view, x itself. */
Value *view_source(Value *x, Access *access);
Value *reshape(Value *x, Shape shape);
/* To [axes before `axis`, the rest]. */
Value *flatten(Value *x, int axis);
Value *unsqueeze(Value *x, int position);
/* Axis i of the result is axis order[i] of x. */
Value *transpose(Value *x, const int *order);
Value *swap_axes(Value *x, int a, int b);
Value *move_axis(Value *x, int from, int to);
/* The caller makes sure that it stays within x. */
Value *slice(Value *x, int axis, Dim start, Dim count, int64_t step);
/* One position along an axis, without that axis. */
Value *pick(Value *x, int axis, Dim position);
Value *reverse(Value *x, int axis);
Shape broadcast_shapes(Module *m, Shape a, Shape b);
Value *broadcast_to(Value *x, Shape shape);
/* A vector laid along `axis` of a tensor of `rank`, ready to broadcast. */
Value *along_axis(Value *vector, int axis, int rank);
/* x with every axis that it is merely broadcast along cut to size 1. */
Value *without_broadcast(Value *x);
Value *pad(Value *x, const Padding *padding, Value *fill);
Value *concat(Value *const *parts, int count, int axis);
/* ONNX's Gather: negative indices count from the end, and others out of range are a status. */
Value *gather(Value *x, int axis, Value *indices);
/* x[rows, width], with row indices[k] combined with updates[k, width] by `op`, in order. */
Value *scatter(Value *x, Value *indices, Value *updates, ScalarOp op);

/* Arithmetic (build/map.c). Operands broadcast. Narrow types are widened, and rounded back. */

Value *map(const Expr *expr, Value *const *operands, int count, Shape shape);
/* x in memory of its own. */
Value *copy_of(Value *x);
Value *unary(ScalarOp op, Value *x);
Value *binary(ScalarOp op, Value *a, Value *b);
/* With a constant of x's type as the second operand. */
Value *with_number(ScalarOp op, Value *x, double number);
Value *where(Value *condition, Value *a, Value *b);
Value *clamp(Value *x, double low, double high);
Value *cast(Value *x, ElemType type);
Value *cast_with(Value *x, ElemType type, CastMode mode);
Value *bitcast(Value *x, ElemType type);
/* x in its computed_type. */
Value *widen(Value *x);
/* `zero` gives the integer type. x and `scale` are float32. */
Value *quantize(Value *x, Value *scale, Value *zero);
Value *dequantize(Value *q, Value *scale, Value *zero);

/* Integer sums as quantised values of `type`. `multipliers` are int32. */
Value *requantize(Value *sums, Value *multipliers, const Rounding *rounding, ElemType type);
/* What the map `like` does to its sums, done to others with the same last axis. */
Value *requantize_like(const Node *like, Value *sums);

static inline Value *add(Value *a, Value *b)
{
    return binary(S_ADD, a, b);
}

static inline Value *subtract(Value *a, Value *b)
{
    return binary(S_SUB, a, b);
}

static inline Value *multiply(Value *a, Value *b)
{
    return binary(S_MUL, a, b);
}

static inline Value *divide(Value *a, Value *b)
{
    return binary(S_DIV, a, b);
}

/* Heavy primitives (build/heavy.c). None takes a narrow type: widen first. */

/* `axes` has a bit for each axis; they stay, with size 1. */
Value *reduce(ScalarOp op, Value *x, unsigned axes);
Value *mean(Value *x, unsigned axes);
/* The int64 position of the least or greatest element. The axis stays, with size 1. */
Value *arg_reduce(ScalarOp op, Value *x, int axis, Keep keep);
Value *cumulate(ScalarOp op, Value *x, int axis, bool is_exclusive);
/* As numpy.matmul. */
Value *matmul(Value *a, Value *b);
/* Sets `outputs` from the rest, for an input of `size`. */
void fit_window(Module *m, WindowAxis *axis, Dim size, bool rounds_up);
/* Channels last: x[batch, space..., C] and weights[M, window..., C / groups]. */
Value *conv(Value *x, Value *weights, Value *bias, const Window *window, int64_t groups);
/* Gives the conv or matmul that `product` is, or reshapes, these zero points, and sums of `type`.
 */
Value *with_zero_points(Value *product, Value *zero, Value *weight_zeros, ElemType type);
/* Channels last. Padding never wins a maximum. */
Value *pool(Value *x, Pooling pooling);
/* Along `axis`, y[o] is the sum over t of weights[o, t] * x[indices[o, t]]. Indices are int32, and
 * the caller keeps them within the axis. */
Value *resample(Value *x, int axis, Value *indices, Value *weights);
Value *softmax(Value *x, int axis, bool is_logarithmic);
/* (x - mean) / sqrt(variance + epsilon), or x / sqrt(mean square + epsilon), over the axes from
 * `first_axis` on. */
Value *normalize(Value *x, int first_axis, bool subtracts_mean, double epsilon);

/* Control flow (build/control.c). Between begin_body and end_body, nodes go into the body, and may
 * read any outer value. */

typedef struct {
    Graph *graph, *outer;
} Body;

Body begin_body(Module *m);
/* Moves the nodes of a body without inputs to the end of the graph around it. */
void inline_body(Body body);
void end_body(Body body, const Values *outputs);
/* Where the branches' sizes differ, the result has a new symbol. */
Node *if_else(Value *condition, Graph *then_body, Graph *else_body);
/* Outputs: the final carried values, then the stacked ones. See Looping. */
Node *loop(Value *limit, Value *condition, const Values *initial, Graph *body,
           const Looping *looping);

/* A loop of exactly `count` iterations, whose body sees the iteration as a size. */
typedef struct {
    Body body;
    Dim iteration, count;
    Values initial, carried; /* `carried` is how the body sees them */
} CountedLoop;

CountedLoop begin_counted_loop(Module *m, Dim count, Value *const *initial, int carried_count);
/* `results` are the next carried values, then a row of each stacked output. */
Node *end_counted_loop(const CountedLoop *counted, Value *const *results, int count);

/* Library calls (build/call.c). In codegen/kernels/library/NAME.c.in, each input, output and
 * scratch area is a pointer to dense elements, with ${its_name_type} as their C type, and every
 * other argument is a ${variable}. */

typedef struct {
    Module *module;
    Routine *routine;
    Values inputs;
    LIST(Tensor) outputs;
} Call;

Call new_call(Module *m, const char *name);
/* A NULL value sets ${has_NAME} to 0. */
void call_input(Call *call, const char *name, Value *v);
void call_table(Call *call, const char *name, ElemType type, int64_t count, const void *elements);
/* The kernel writes no more than the shape's actual size. */
void call_output(Call *call, const char *name, ElemType type, Shape shape);
void call_scratch(Call *call, const char *name, ElemType type, int64_t count);
void call_size(Call *call, const char *name, Dim size);
void call_int(Call *call, const char *name, int64_t number);
void call_float(Call *call, const char *name, ElemType type, double number);
/* C from the compiler itself, never text from a model. */
void call_text(Call *call, const char *name, const char *text);
/* A new symbol that the kernel sets, by assigning to ${name}, to at most `most`. */
Dim call_result_size(Call *call, const char *name, int64_t most);
/* The outputs are in the order that they were declared. */
Value **finish_call(Call *call);
/* Whether n calls that template. */
bool is_routine(const Node *n, const char *name);
/* It must have one of that name. */
Argument *find_argument(const Routine *routine, const char *name);
/* With arguments of its own, to change. */
Routine *copy_routine(Arena *arena, const Routine *routine);

/* Transforms of `length` points over frames of x[signals, samples, 1 or 2] (build/fourier.c). */
typedef struct {
    Value *x, *window;
    Dim length, frames, step;
    bool is_inverse, is_onesided;
} Fourier;

/* [signals, frames, points, 1 or 2]. twiddles[length, 2] are the powers of the root of unity. */
Value *fourier(const Fourier *f, Value *twiddles);

#endif
