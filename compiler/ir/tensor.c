#include "ir/tensor.h"

#include <inttypes.h>
#include <string.h>

Tensor *new_tensor(Arena *arena, ElemType type, Shape shape)
{
    Tensor *t = NEW(arena, Tensor);

    *t = (Tensor){type, shape, NULL};
    t->data = arena_alloc(arena, (size_t)tensor_bytes(t), 1);
    return t;
}

Tensor *tensor_of(Arena *arena, ElemType type, int64_t count, const void *elements)
{
    Tensor *t = new_tensor(arena, type, SHAPE(dim(count)));

    if (count)
        memcpy(t->data, elements, (size_t)tensor_bytes(t));
    return t;
}

int64_t tensor_count(const Tensor *t)
{
    return most_elements(t->shape);
}

int64_t tensor_bytes(const Tensor *t)
{
    return type_bytes(t->type, tensor_count(t));
}

double tensor_number(const Tensor *t, int64_t i)
{
    return scalar_number(t->type, load_scalar(t->type, t->data, i));
}

int64_t tensor_int(const Tensor *t, int64_t i)
{
    Scalar value = load_scalar(t->type, t->data, i);

    if (is_float(t->type))
        return scalar_of(TYPE_INT64, value.f).i;
    return t->type == TYPE_UINT64 && value.i < 0 ? INT64_MAX : value.i;
}

void set_number(Tensor *t, int64_t i, double number)
{
    store_scalar(t->type, t->data, i, scalar_of(t->type, number));
}

void set_int(Tensor *t, int64_t i, int64_t number)
{
    if (is_float(t->type))
        set_number(t, i, (double)number);
    else
        store_scalar(t->type, t->data, i, (Scalar){.i = number});
}

const char *tensor_string(const Tensor *t, int64_t i)
{
    if (t->type != TYPE_STRING)
        return (const char *)t->data + type_bytes(t->type, i);

    const char *string = ((const char **)t->data)[i];
    return string ? string : "";
}

static inline void copy_bits(uint8_t *to, int64_t to_index, const uint8_t *from, int64_t from_index,
                             int bits)
{
    if (bits >= 8) {
        memcpy(to + to_index * (bits / 8), from + from_index * (bits / 8), (size_t)bits / 8);
        return;
    }

    int mask = (1 << bits) - 1, shift = (int)(to_index * bits & 7);
    int code = from[from_index * bits >> 3] >> (from_index * bits & 7) & mask;
    uint8_t *byte = &to[to_index * bits >> 3];
    *byte = (uint8_t)((*byte & ~(mask << shift)) | code << shift);
}

void copy_element(Tensor *to, int64_t to_index, const Tensor *from, int64_t from_index)
{
    copy_bits(to->data, to_index, from->data, from_index, type_bits(from->type));
}

Tensor *tensor_view(Arena *arena, const Tensor *t, Shape shape, const Access *access)
{
    Tensor *copy = new_tensor(arena, t->type, shape);
    int64_t count = tensor_count(copy), index[MAX_RANK] = {0}, source = access->offset.constant;
    int bits = type_bits(t->type);

    for (int64_t i = 0; i < count; i++) {
        copy_bits(copy->data, i, t->data, source, bits);
        for (int axis = shape.rank - 1; axis >= 0; axis--) {
            source += access->strides[axis].constant;
            if (++index[axis] < shape.dims[axis].constant)
                break;
            source -= access->strides[axis].constant * index[axis];
            index[axis] = 0;
        }
    }
    return copy;
}

Tensor *restring(Arena *arena, const Tensor *t, ElemType type)
{
    Tensor *copy = new_tensor(arena, type, t->shape);
    size_t slot = (size_t)type_bytes(type, 1);

    for (int64_t i = 0, count = tensor_count(t); i < count; i++) {
        const char *string = tensor_string(t, i);
        size_t length = strlen(string);
        if (type == TYPE_STRING)
            ((const char **)copy->data)[i] = copy_string(arena, string, length);
        else if (length < slot)
            memcpy((char *)copy->data + (size_t)i * slot, string, length + 1);
        else
            return NULL;
    }
    return copy;
}

bool is_uniform(const Tensor *t)
{
    int64_t count = tensor_count(t), size = type_bytes(t->type, 1);

    if (!is_packed(t->type))
        return count && !memcmp(t->data, (char *)t->data + size, (size_t)((count - 1) * size));
    for (int64_t i = 1; i < count; i++)
        if (load_scalar(t->type, t->data, i).i != load_scalar(t->type, t->data, 0).i)
            return false;
    return count > 0;
}

const char *type_text(Arena *arena, ElemType type, Shape shape)
{
    return format(arena, "%s%s", type_name(type), shape_text(arena, shape));
}

const char *element_text(Arena *arena, const Tensor *t, int64_t i)
{
    if (is_string(t->type))
        return quoted(arena, tensor_string(t, i));

    Scalar value = load_scalar(t->type, t->data, i);
    if (is_float(t->type))
        return format(arena, "%.*g", t->type == TYPE_FLOAT64 ? 15 : 7, value.f);
    if (t->type == TYPE_UINT64)
        return format(arena, "%" PRIu64, (uint64_t)value.i);
    return format(arena, "%" PRId64, value.i);
}

bool same_elements(Arena *arena, const Tensor *a, const Tensor *b)
{
    if (!a || !b || tensor_count(a) != tensor_count(b))
        return a == b;
    for (int64_t i = 0; i < tensor_count(a); i++)
        if (!streq(element_text(arena, a, i), element_text(arena, b, i)))
            return false;
    return true;
}
