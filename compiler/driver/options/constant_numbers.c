#include "driver/options/constant_numbers.h"

#include <math.h>
#include <stdlib.h>

static NumberOptions read_numbers(Arena *arena, const char *text)
{
    NumberOptions numbers = {0};

    if (is_one_of(text, "true false"))
        text = streq(text, "true") ? "1" : "0";
    for (char *end;; text = end + 1) {
        double number = strtod(text, &end);
        if (end == text || (*end && *end != ','))
            return (NumberOptions){0};
        list_add(arena, &numbers, number);
        if (!*end)
            return numbers;
    }
}

/* The declared shape, whose last open axis takes what the others leave. */
static Shape shape_for(const Declaration *declared, int count)
{
    Shape shape = {.rank = declared->rank < 0 ? count > 1 : declared->rank};
    int64_t left = count;
    int open = -1;

    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t size = declared->rank < 0 ? -1 : declared->dims[axis].size;
        shape.dims[axis] = dim(size < 0 ? 1 : size);
        open = size < 0 ? axis : open;
        left /= max64(size, 1);
    }
    if (open >= 0)
        shape.dims[open] = dim(left);
    return shape;
}

/* A float may be rounded. From 2^53 on, a double may not be the integer that was written. */
static bool store_number(Tensor *t, int i, double number)
{
    if (!is_float(t->type) && !(fabs(number) < 0x1p53))
        return false;
    set_number(t, i, number);
    return is_float(t->type) ? !isfinite(number) || fabs(number) <= type_largest(t->type)
                             : tensor_number(t, i) == number;
}

const Datum *constant_numbers(Context *context, const OnnxValue *input, const char *text)
{
    Arena *arena = context->arena;
    NumberOptions numbers = read_numbers(arena, text);

    if (!numbers.count || input->type.holder != HOLDS_TENSOR || is_string(input->type.elem))
        return NULL;

    Shape shape = shape_for(input->declaration, numbers.count);
    if (most_elements(shape) != numbers.count)
        fail(context,
             "--const gives %d number%s, which can't fill input %s\n"
             "help: give one for each element, with commas between, or a file",
             numbers.count, numbers.count == 1 ? "" : "s", quoted(arena, input->name));

    Tensor *t = new_tensor(arena, input->type.elem, shape);
    for (int i = 0; i < numbers.count; i++)
        if (!store_number(t, i, numbers.items[i]))
            fail(context, "--const can't give %s to input %s\nhelp: give what %s holds, or a file",
                 quoted(arena, text), quoted(arena, input->name), type_name(t->type));

    Datum *datum = NEW(arena, Datum);
    list_add(arena, &datum->tensors, t);
    return datum;
}
