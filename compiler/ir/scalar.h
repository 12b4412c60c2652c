/* Scalar operations, and the small expression graphs that `map` and epilogues are made of. */
#ifndef IR_SCALAR_H
#define IR_SCALAR_H

#include "ir/type.h"

typedef enum {
#define OP(constant, ...) constant,
#include "ir/scalar_ops.inc"
#undef OP
    S_COUNT,
} ScalarOp;

/* In the C spellings, $0 to $2 are the operands, $T is their C type, $U an unsigned type at least
 * as wide as int, $t a helper's suffix (f32, f64, i32, i64, u32 or u64), and $f is libm's. */
typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): in the order of a table's row
    const char *name;
    int arity;
    const char *for_floats, *for_integers; /* NULL where it does not apply */
    bool is_test;                          /* gives a bool */
    bool is_costly;                        /* not worth computing twice to save a buffer */
} ScalarInfo;

const ScalarInfo *scalar_info(ScalarOp op);

typedef enum { ROUND_UP, ROUND_DOWN, ROUND_NEAREST } PowerRounding;
typedef enum { SATURATE_NEVER, SATURATE_ALWAYS, SATURATE_FINITE } Saturation;

/* How a cast to an 8-bit float treats what the format lacks. */
typedef struct {
    Saturation saturation;
    PowerRounding rounding; /* float8e8m0 only */
} CastMode;

/* How a fixed-point total becomes a quantised integer:
 *
 *     clamp(zero + round(total / 2^shift), low, high)
 *
 * Most scales put no exact result halfway between two steps, so the cheapest rounding serves, which
 * is upward. With `has_ties`, a total within `margin` of halfway goes to the even step. */
typedef struct {
    int shift;
    int32_t zero, low, high;
    bool has_ties;
    int32_t margin; /* covers the error in the multipliers; 0 or a power of two */
} Rounding;

typedef struct {
    ScalarOp op;
    ElemType type;
    int args[3];     /* earlier steps; for S_INPUT, args[0] counts the node's expression operands */
    Scalar constant; /* S_CONSTANT */
    CastMode mode;   /* S_CAST */
    const Rounding *rounding; /* S_REQUANTIZE */
} Step;

/* Steps in order of evaluation. The last is the value. */
typedef LIST(Step) Expr;

static inline const Step *last_step(const Expr *expr)
{
    return &expr->items[expr->count - 1];
}

/* Returns the step's index. An equal step that is already there is reused. */
int add_step(Arena *arena, Expr *expr, Step step);
/* A copy that ends at step `result`, without the steps that it does not need. */
Expr *trim_expr(Arena *arena, const Expr *expr, int result);
const char *rounding_text(Arena *arena, const Rounding *r);
const char *expr_text(Arena *arena, const Expr *expr);

#endif
