/* Where a model holds integers.
 *
 * A unit is a group of nodes that becomes one integer kernel. A point is a float tensor between
 * units, where QuantizeLinear and DequantizeLinear can go. A grid is a range and a width in bits.
 * Points share one where integers pass from one to the other unchanged. */
#ifndef QUANTIZE_PLAN_H
#define QUANTIZE_PLAN_H

#include "quantize/layer.h"

typedef struct Unit Unit;
typedef struct Point Point;
typedef struct Moments Moments;
typedef LIST(Point *) Points;

typedef enum { IN_4_BITS, IN_8_BITS, IN_16_BITS, IN_FLOAT, WIDTH_COUNT } Width;

/* A choice of width, for a grid or for a layer's weights. */
typedef struct {
    Width width, narrowest, widest;
    double noise[WIDTH_COUNT]; /* that it alone gives the outputs, as a share of their variance */
    double cost[WIDTH_COUNT]; /* as a share of the model's time or flash; infinite if not allowed */
} Precision;

typedef struct {
    double low, high;
} Range;

/* As in QuantizeLinear. */
typedef struct {
    ElemType type;
    float scale;
    int zero;
} Encoding;

typedef struct {
    Points points; /* the first is the one that the ranges are about */
    Precision precision;
    Range seen;    /* in the samples, as far as it matters to the readers */
    Range best;    /* for 8 bits */
    bool is_whole; /* whether all that was seen were whole numbers */
    bool is_symmetric, may_clip;
    int index;             /* in the plan */
    ElemType port_type;    /* that the user asked for, or TYPE_NONE */
    const Encoding *fixed; /* a camera's; else NULL */
} Grid;

struct Point {
    OnnxValue *value;
    Unit *writer; /* or NULL */
    LIST(Unit *) readers;
    Point *twin;   /* what it receives across a Scan's border or through --state; or NULL */
    Point *parent; /* whose integers it shares, or NULL */
    double factor; /* its scale, over that of its grid's first point */
    Grid *grid;
    ElemType port_type; /* of an input or an output that is to be integers; else TYPE_NONE */
    bool is_input;      /* of the model, and no state */
    bool is_output;     /* of any graph, or read by a Scan */
    bool is_state;      /* its twin is its next value */
    bool has_integers;  /* from where it comes from */
};

/* Weights at one width, and the bias that suits them. */
typedef struct {
    Tensor *codes, *scales, *bias;
} Rounded;

typedef struct {
    Layer layer;
    bool is_shared; /* with other nodes, so it is rounded in the same way for each */
    Moments *moments;
    Rounded rounded[IN_16_BITS];
    float *shifts; /* of the bias, against the mean error that comes from upstream */
    int index;     /* in the plan */
    Precision precision;
} Weights;

typedef enum {
    ROLE_FLOAT,    /* has no integer form, or is excluded */
    ROLE_LAYER,    /* see layer.h */
    ROLE_PRODUCT,  /* a MatMul that is no layer */
    ROLE_COMPUTE,  /* such as Add, a mean or Softmax */
    ROLE_LINEAR,   /* scales and shifts by channel */
    ROLE_FUNCTION, /* of one tensor, element by element */
    ROLE_MOVE,     /* only chooses elements */
    ROLE_RELABEL,  /* multiplies by a positive number, which only changes the scale */
} Role;

struct Unit {
    Role role;
    OnnxNodes nodes;
    Points inputs, outputs;
    Weights *weights;       /* of a layer */
    double work;            /* in multiply-adds, or their like */
    double factor;          /* of a relabelling */
    bool keeps_parts_apart; /* of a Concat: they do not share its grid */
    bool is_integer;
};

typedef struct {
    LIST(Unit *) units;
    Points points;
    LIST(Grid *) grids; /* those in use at the start */
    LIST(Weights *) weights;
    Unit **unit_of;   /* by the id of a node's output; NULL for a Scan, and in other subgraphs */
    Point **point_of; /* by id, or NULL */
    int id_count;
} Plan;

/* Everything starts at its narrowest. */
Plan *make_plan(const Job *job);
void find_units(const Job *job, Plan *plan);
/* Works out which units run in integers, given the widths. */
void settle_plan(Plan *plan);

Unit *unit_of(const Plan *plan, const OnnxNode *node);
/* `value` may be NULL. */
Point *point_of(const Plan *plan, const OnnxValue *value);
bool reads_point(const Unit *unit, const Point *point);
/* Whether it is quantised. */
bool is_live(const Point *point);
bool is_grid_live(const Grid *grid);
/* Whether the integers at its outputs are those at its input. */
bool passes_integers(const Unit *unit);

Encoding grid_encoding(const Grid *grid, ElemType type);
ElemType grid_type(const Grid *grid, Width width);
/* At its grid's width. */
Encoding point_encoding(const Point *point);

#endif
