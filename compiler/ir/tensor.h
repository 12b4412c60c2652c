/* Tensors whose elements are known. */
#ifndef IR_TENSOR_H
#define IR_TENSOR_H

#include "ir/shape.h"
#include "ir/type.h"

/* Generated code indexes with int. */
#define MAX_ELEMENTS ((int64_t)INT32_MAX)
/* Far enough from INT64_MAX that sizes in bits, and sums of them, can't overflow. */
#define MAX_VIEWED_ELEMENTS ((int64_t)1 << 50)

typedef struct {
    ElemType type;
    Shape shape;
    void *data; /* dense and row-major, as in ONNX's raw_data */
} Tensor;

/* All zero. */
Tensor *new_tensor(Arena *arena, ElemType type, Shape shape);
Tensor *tensor_of(Arena *arena, ElemType type, int64_t count, const void *elements);
int64_t tensor_count(const Tensor *t);
int64_t tensor_bytes(const Tensor *t);

/* Element `i` of any numeric type. tensor_int saturates. */
double tensor_number(const Tensor *t, int64_t i);
int64_t tensor_int(const Tensor *t, int64_t i);
void set_number(Tensor *t, int64_t i, double number);
void set_int(Tensor *t, int64_t i, int64_t number);
const char *tensor_string(const Tensor *t, int64_t i);

void copy_element(Tensor *to, int64_t to_index, const Tensor *from, int64_t from_index);
/* A dense copy of the elements that `access` reaches. Its sizes must be fixed. */
Tensor *tensor_view(Arena *arena, const Tensor *t, Shape shape, const Access *access);
/* The same strings as TYPE_STRING or in slots; NULL if one does not fit. */
Tensor *restring(Arena *arena, const Tensor *t, ElemType type);
/* Whether there are elements, and all have the same bits. */
bool is_uniform(const Tensor *t);
/* Whether both list the same elements, as element_text spells them. */
bool same_elements(Arena *arena, const Tensor *a, const Tensor *b);

/* As in "float32[1, 3]". */
const char *type_text(Arena *arena, ElemType type, Shape shape);
const char *element_text(Arena *arena, const Tensor *t, int64_t i);

#endif
