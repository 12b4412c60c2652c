/* Shapes, and strided ways of reading a dense tensor. */
#ifndef IR_SHAPE_H
#define IR_SHAPE_H

#include "ir/dim.h"

enum {
    MAX_MODEL_RANK = 10, /* of a tensor in a model */
    MAX_RANK = 12,       /* leaves decompositions room to split axes */
};

typedef struct {
    int rank;
    Dim dims[MAX_RANK];
} Shape;

#define SHAPE(...) ((Shape){(int)(sizeof((Dim[]){__VA_ARGS__}) / sizeof(Dim)), {__VA_ARGS__}})
#define SCALAR_SHAPE ((Shape){0})

/* Negative axes count from the end, here and wherever a function takes a Shape and an axis. */
int axis_from_start(Shape shape, int axis);
Dim dim_at(Shape shape, int axis);
Shape with_dim(Shape shape, int axis, Dim d);
/* Axes [first, end). */
Shape sub_shape(Shape shape, int first, int end);
Shape remove_dim(Shape shape, int axis);
/* `axes` has a bit for each axis to keep. */
Shape only_axes(Shape shape, unsigned axes);
/* These fail past MAX_RANK. */
Shape insert_dim(Context *context, Shape shape, int position, Dim d);
Shape replace_dim(Context *context, Shape shape, int axis, Shape parts);
Shape join_shapes(Context *context, Shape a, Shape b);

Dim element_count(Shape shape);
/* The element count at the upper bounds, which memory is sized for. */
int64_t most_elements(Shape shape);
bool shape_equal(Shape a, Shape b);
bool shape_is_fixed(Shape shape);
const char *shape_text(Arena *arena, Shape shape);

/* Element (i, j, ...) is at offset + i * strides[0] + j * strides[1] ... of a dense tensor.
 * An axis of size 1 has stride 0. */
typedef struct {
    Dim offset;
    Dim strides[MAX_RANK];
} Access;

Access dense_access(Shape shape);
/* Where the element at a row-major `index` lies. Sizes and strides must be fixed. */
int64_t element_position(Shape shape, const Access *access, int64_t index);
/* Whether the elements lie side by side in row-major order, at any offset. */
bool is_contiguous(Shape shape, const Access *access);
/* `outer` reads a tensor that `inner` reads from a third. Gives the direct way, if one exists. */
bool compose_access(Shape outer_shape, const Access *outer, Shape inner_shape, const Access *inner,
                    Access *direct);

#endif
