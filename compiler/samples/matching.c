#include "samples/matching.h"

#include <math.h>
#include <string.h>

#include "frontend/data/data_file.h"

static bool converts(ElemType from, ElemType to)
{
    return (from == TYPE_FLOAT64 && is_float(to)) ||
           (from == TYPE_FLOAT32 && is_narrow_float(to)) || (from == TYPE_INT64 && is_integer(to));
}

/* Older tools store bf16 and fp8 as their bits. */
static bool holds_bits(ElemType from, ElemType to)
{
    return is_narrow_float(to) && to != TYPE_FLOAT16 && !is_packed(to) &&
           from == (type_bits(to) == 16 ? TYPE_UINT16 : TYPE_UINT8);
}

bool holds_elements_of(ElemType from, ElemType to)
{
    return from == to || holds_bits(from, to) || converts(from, to);
}

static bool fits(const Tensor *t, int64_t i, ElemType type)
{
    if (is_integer(type))
        return tensor_int(t, i) >= type_lowest(type) && tensor_int(t, i) <= type_highest(type);

    double x = tensor_number(t, i), stored = scalar_of(type, x).f;
    return isfinite(x) ? fabs(x) <= type_largest(type) : isnan(x) ? isnan(stored) : stored == x;
}

const Tensor *convert_data(Context *context, const OnnxValue *input, const Tensor *t,
                           const char *path)
{
    Arena *arena = context->arena;
    ElemType type = input->type.elem;

    if (t->type == type)
        return t;
    if (holds_bits(t->type, type))
        return arena_copy(arena, &(Tensor){type, t->shape, t->data}, 1, sizeof(Tensor));
    if (!converts(t->type, type))
        fail(context, "input %s is %s, but %s holds %s\nhelp: convert the data",
             quoted(arena, input->name), type_name(type), quoted(arena, path), type_name(t->type));

    Tensor *converted = new_tensor(arena, type, t->shape);
    for (int64_t i = 0, count = tensor_count(t); i < count; i++) {
        if (!fits(t, i, type))
            fail(
                context,
                "input %s is %s, but %s holds %s, which does not fit\nhelp: scale or clip the data",
                quoted(arena, input->name), type_name(type), quoted(arena, path),
                element_text(arena, t, i));
        if (is_float(type))
            set_number(converted, i, tensor_number(t, i));
        else
            set_int(converted, i, tensor_int(t, i));
    }
    report(context, SEVERITY_NOTE, "%s is converted from %s to %s for input %s",
           quoted(arena, path), type_name(t->type), type_name(type), quoted(arena, input->name));
    return converted;
}

const Datum *read_input(Context *context, const OnnxValue *input, const char *path)
{
    Datum *datum = NEW(context->arena, Datum);

    *datum = read_datum(context, path, input->type.holder);
    for (int i = 0; i < datum->tensors.count; i++)
        datum->tensors.items[i] = convert_data(context, input, datum->tensors.items[i], path);
    return datum;
}

const char *input_names(Arena *arena, const OnnxValues *inputs)
{
    Text names = new_text(arena);

    for (int i = 0; i < inputs->count; i++)
        text_join(&names, ", ", quoted(arena, inputs->items[i]->name));
    return names.length ? names.data : "none";
}

int named_input(const OnnxValues *inputs, const char *text)
{
    for (int i = 0; i < inputs->count; i++)
        if (starts_with(text, inputs->items[i]->name) &&
            text[strlen(inputs->items[i]->name)] == '=')
            return i;
    return -1;
}
