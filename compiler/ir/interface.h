/* A compiled model as its caller sees it. */
#ifndef IR_INTERFACE_H
#define IR_INTERFACE_H

#include "ir/graph.h"

/* How ONNX wraps a tensor. */
typedef enum {
    HOLDS_TENSOR,
    HOLDS_SEQUENCE,
    HOLDS_OPTIONAL_TENSOR,
    HOLDS_OPTIONAL_SEQUENCE,
    HOLDS_MAP, /* a tensor of values, whose last axis follows the keys */
    HOLDS_COUNT,
} Holder;

/* The parts of an ONNX input or output. Each is one argument of the entry point. */
typedef enum {
    PART_ELEMENTS, /* a sequence's tensors lie back to back in one vector */
    PART_SHAPES,   /* sequences: int32[length, rank], with -1 for the axes that a tensor lacks */
    PART_PRESENT,  /* optionals: bool */
    PART_COUNT,
} Part;

/* One input or output of the main graph. */
typedef struct {
    const char *name; /* the model's */
    Holder holder;
    Part part;
    const Tensor *keys; /* maps */
    double scale;       /* if it is quantised per tensor; else 0 */
    int64_t zero_point;

    /* Streamed: each call has `hop` frames along `time_axis`, which come `delay` frames late. */
    int time_axis;
    int64_t hop, delay;
    int64_t padded_frames; /* the last of a finite signal, which depend on where it ends */

    /* How a state is kept otherwise than the model has it */
    int leading_axis;  /* this axis of the model's comes first */
    bool is_quantized; /* the model has floats */
} Port;

typedef enum { STREAM_NOT, STREAM_WINDOW, STREAM_ENDLESS } StreamKind;

/* A layer that a sliding window computes again on every call, with all that follows it. */
typedef struct {
    const Origin *origin;
    const char *reason;
} Obstacle;

typedef struct {
    Graph *graph;
    /* In step with the graph's. Any further ones there are the states that streaming adds. */
    LIST(Port) inputs, outputs;
    StreamKind stream_kind;
    LIST(Obstacle) obstacles;
} Interface;

/* Where a program came from. Any text may be NULL. */
typedef struct {
    const char *hash, *options;
    int64_t version;
    PairOptions metadata;
} Identity;

#endif
