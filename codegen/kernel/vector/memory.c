/* Loading and storing vectors of any type. */
#include "kernel/vector/vector.h"

/* The types that widen to an ox_vi as they are loaded, each with the suffix of its load. */
static const char *load_suffix(ElemType type)
{
    static const char *const suffixes[TYPE_COUNT] = {
        [TYPE_BOOL] = "u8",      [TYPE_INT8] = "i8",    [TYPE_UINT8] = "u8",
        [TYPE_INT16] = "i16",    [TYPE_UINT16] = "u16", [TYPE_INT32] = "i32",
        [TYPE_BFLOAT16] = "u16", [TYPE_FLOAT16] = "u16"};

    return type < TYPE_COUNT ? suffixes[type] : NULL;
}

bool fits_vector(ElemType type)
{
    return type == TYPE_FLOAT32 || load_suffix(type);
}

const char *vector_type(ElemType type)
{
    return type == TYPE_FLOAT32 ? "ox_vf" : type == TYPE_BOOL ? "ox_vm" : "ox_vi";
}

const char *broadcast_code(Arena *arena, ElemType type, const char *scalar)
{
    if (type == TYPE_BOOL)
        return format(arena, "ox_vi_nonzero(ox_vi_set(%s))", scalar);
    return format(arena, "%s_set(%s)", vector_type(type), scalar);
}

const char *declare_lanes(Kernel *k, Text *out, ElemType type)
{
    const char *name = format(k->arena, "lanes%d", k->temporaries++);

    text_line(out, "%s %s[OX_VF_LANES] = {0};", c_type(type), name);
    return name;
}

static const char *load_floats(const Kernel *k, const char *pointer, Dim stride, const char *count)
{
    if (!dim_is(stride, 1))
        return format(k->arena, "ox_vf_load_strided(%s, %s, %s)", pointer, size_code(k, stride),
                      count ? count : "OX_VF_LANES");
    return count ? format(k->arena, "ox_vf_load_part(%s, %s)", pointer, count)
                 : format(k->arena, "ox_vf_load(%s)", pointer);
}

const char *load_floats_at(const Kernel *k, const char *array, const char *index, const char *count)
{
    return load_floats(k, address_code(k, &(Operand){.name = array}, index), dim(1), count);
}

const char *load_vector(Kernel *k, Text *out, const Operand *operand, const char *index, Dim stride,
                        const char *count)
{
    const char *pointer = address_code(k, operand, index);

    if (dim_is(stride, 0))
        return broadcast_code(k->arena, operand->type, element(k, operand, index));
    if (operand->type == TYPE_FLOAT32)
        return load_floats(k, pointer, stride, count);
    if (count || !dim_is(stride, 1)) {
        pointer = declare_lanes(k, out, operand->type);
        text_line(out, "for (int lane = 0; lane < %s; lane++)", count ? count : "OX_VF_LANES");
        text_line(out, "    %s[lane] = %s[%s + lane%s%s];", pointer, operand->name, index,
                  dim_is(stride, 1) ? "" : " * ", dim_is(stride, 1) ? "" : size_code(k, stride));
    }

    const char *code = format(k->arena, "ox_vi_load_%s(%s)", load_suffix(operand->type), pointer);
    return operand->type == TYPE_BOOL ? format(k->arena, "ox_vi_nonzero(%s)", code) : code;
}

void store_vector(Kernel *k, Text *out, const Operand *operand, const char *index,
                  const char *value, const char *count)
{
    const char *pointer = address_code(k, operand, index);

    if (operand->type == TYPE_BOOL)
        value = format(k->arena, "ox_vi_of_vm(%s)", value);
    if (operand->type == TYPE_FLOAT32 && count) {
        text_line(out, "ox_vf_store_part(%s, %s, %s);", pointer, value, count);
    } else if (operand->type == TYPE_FLOAT32) {
        text_line(out, "ox_vf_store(%s, %s);", pointer, value);
    } else {
        const char *whole = count ? declare_lanes(k, out, operand->type) : pointer;
        text_line(out, "ox_vi_store_%d(%s, %s);", type_bits(operand->type), whole, value);
        if (count)
            text_line(out, "memcpy(%s, %s, (size_t)(%s) * sizeof *%s);", pointer, whole, count,
                      whole);
    }
}
