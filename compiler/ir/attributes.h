/* What nodes carry besides their operands. */
#ifndef IR_ATTRIBUTES_H
#define IR_ATTRIBUTES_H

#include "ir/scalar.h"
#include "ir/tensor.h"

/* What generated code returns. The numbers are part of its interface. */
typedef enum {
    STATUS_OK,
    STATUS_BAD_DIMENSION,
    STATUS_BAD_INDEX,
    STATUS_NO_CAPACITY,
    STATUS_BAD_VALUE,
    STATUS_BAD_WEIGHTS,
    STATUS_CUSTOM_FAILED,
    STATUS_CANCELLED,
    STATUS_COUNT,
} Status;

typedef struct {
    Dim before[MAX_RANK], after[MAX_RANK]; /* never negative */
} Padding;

typedef enum { KEEP_VALUE, KEEP_FIRST_INDEX, KEEP_LAST_INDEX } Keep;

typedef struct {
    ScalarOp op;       /* S_ADD, S_MUL, S_MIN or S_MAX; for scatter, S_INPUT replaces */
    unsigned axes;     /* reduce: a bit for each reduced axis */
    Keep keep;         /* reduce */
    int axis;          /* cumulate */
    bool is_exclusive; /* cumulate */
} Combination;

/* Output position o reads the inputs at o * stride + k * dilation - before, for k below size. */
typedef struct {
    int64_t size, stride, dilation;
    Dim before, after;
    Dim outputs; /* with ceil_mode, the last window may reach past `after` */
} WindowAxis;

typedef struct {
    int rank;
    WindowAxis axes[MAX_RANK];
} Window;

typedef struct {
    const Window *window;
    int64_t groups;
} Convolution;

/* Arithmetic on one or two quantised operands of the output's shape, which may be broadcast.
 *
 * With d[i] = in[i] - zeros[i], it rounds the sum of d[i] * multipliers[i], or else the product
 * d[0] * d[1] * multipliers[0]. A sum whose types all have 8 bits fits in int32, in any order, even
 * with the zero points and the rounding folded into one constant. */
typedef struct {
    bool is_product;
    int32_t zeros[2], multipliers[2];
    Rounding rounding; /* for a product it shifts by 32, unless the factor reaches one half */
} Rescaling;

typedef enum { POOL_MAX, POOL_SUM, POOL_AVERAGE } PoolKind;

typedef struct {
    const Window *window;
    PoolKind kind;
    bool counts_padding;
    int32_t zero; /* what zero is, for an average of integers; ties round to even around it */
    /* If such an average changes scale: the sum of x - zero is rescaled by multipliers[0] / count,
     * an integer quotient. */
    const Rescaling *rescaling;
} Pooling;

/* Of a quantised row's input and output. A normalize gives int32, whose scale is a power of two
 * that keeps it below 2^NORMALIZED_BITS. */
enum { NORMALIZED_BITS = 27 };

typedef struct {
    double input, output;
    int32_t zero, low, high; /* of the output */
    int32_t input_zero;
} RowScales;

typedef struct {
    const RowScales *scales; /* NULL for floats */
    bool is_logarithmic;     /* softmax */
    bool subtracts_mean;     /* normalize */
    double epsilon;          /* normalize */
} Normalization;

/* A symbol that a loop updates, since the shape of a carried value changes. */
typedef struct {
    Dim symbol, initial, next;
} CarriedSize;

/* Operands: the most iterations (int64), whether to start (bool), the carried values, captures.
 * The body takes the iteration (int64), the carried values and the captures. It gives whether to
 * go on, the next carried values, and a row of each stacked output. */
enum { LOOP_LIMIT, LOOP_CONDITION, LOOP_CARRIED };

typedef struct {
    int carried_count;
    Dim iteration;      /* a symbol that holds the iteration in the body, or a constant if unused */
    Dim rows;           /* of the stacked outputs */
    bool sets_rows;     /* `rows` is a symbol, which the loop sets */
    int64_t most_steps; /* starting a step beyond these is a status; 0 if the limit sees to that */
    LIST(CarriedSize) sizes;
} Looping;

/* A row fusion runs a chain of layers a row at a time. Its body has a stage for each layer, which
 * makes one row, and is one of the body's outputs. At each tick that is a multiple of its period, a
 * stage makes row tick / period + ahead. The last writes the fusion's output; each of the others
 * adds its row to a buffer of the latest few. */
typedef struct {
    int64_t period, ahead;
    int64_t rows, kept_rows;
    bool is_padded; /* readers see `padding` in the rows beyond either end */
    Scalar padding;
} Stage;

/* An input of a row fusion's body: element offset + row * step of an operand or of a stage's
 * buffer. */
typedef struct {
    bool is_operand;
    int index;
    int64_t offset, step;
} Feed;

/* A global pool or a reduction that ends a row fusion. The last stage's rows are then combined, a
 * channel at a time, and the fusion's output is the totals after its epilogue. */
typedef struct {
    ScalarOp op;
    ElemType type;
    const Pooling *average; /* or NULL */
} Totals;

typedef struct {
    LIST(Stage) stages;
    LIST(Feed) feeds;
    const Totals *totals; /* or NULL */
    int64_t first_tick;
    /* The output may overwrite an operand that starts this many bytes later. */
    const int64_t *leads;
} RowFusion;

typedef struct {
    Status status;       /* returned if it does not hold */
    const char *meaning; /* for the comment in the output */
    Dim size;            /* check without an operand: must not be negative; size: the symbol set */
} Requirement;

typedef enum {
    ARGUMENT_INPUT,
    ARGUMENT_OUTPUT,
    ARGUMENT_SCRATCH,
    ARGUMENT_SIZE,
    ARGUMENT_FLOAT,
    ARGUMENT_TEXT,
} ArgumentKind;

typedef struct {
    ArgumentKind kind;
    const char *name;
    int index;        /* input, output */
    ElemType type;    /* scratch, float */
    Dim size;         /* size; scratch: its element count */
    double number;    /* float */
    const char *text; /* text */
} Argument;

/* A kernel from codegen/kernels/library/, for what no other primitive expresses. */
typedef struct {
    const char *name;
    LIST(Argument) arguments;
    bool has_effects;
    bool can_fail;  /* its template returns a status */
    bool is_custom; /* `name` is a C function of the user's instead */
} Routine;

#endif
