#include "decompose/support/selection.h"

#include <stdlib.h>
#include <string.h>

void call_keys(Call *call, Value *keys)
{
    call_input(call, "keys", keys);
    call_int(call, "has_float_keys", is_float(keys->type));
    call_int(call, "has_string_keys", is_string(keys->type));
}

Value *sorted_positions(Value *keys, Dim count, bool is_descending)
{
    Call call = new_call(module_of(keys), "sort");

    call_keys(&call, keys);
    call_size(&call, "rows", keys->shape.dims[0]);
    call_size(&call, "length", keys->shape.dims[1]);
    call_size(&call, "width", keys->shape.dims[2]);
    call_size(&call, "count", count);
    call_int(&call, "is_descending", is_descending);
    call_output(&call, "positions", TYPE_INT32, SHAPE(keys->shape.dims[0], count));
    return *finish_call(&call);
}

/* Exporters spell a range as NonZero of ones, and its length should stay known. */
static Value *known_true_positions(Op *op, Value *mask)
{
    const Tensor *compact = try_evaluate(op, without_broadcast(mask));

    if (compact && is_uniform(compact) && tensor_int(compact, 0))
        return cast(iota(op->m, element_count(mask->shape)), TYPE_INT32);

    const Tensor *t = compact ? try_evaluate(op, mask) : NULL;
    Integers positions = {0};
    if (!t)
        return NULL;
    for (int64_t i = 0; i < tensor_count(t); i++)
        if (tensor_int(t, i))
            list_add(op->arena, &positions, i);
    return integer_table(op->m, TYPE_INT32, &positions);
}

Value *true_positions(Op *op, Value *mask)
{
    Value *known = known_true_positions(op, mask);

    if (known)
        return known;

    Call call = new_call(op->m, "compact");
    Dim count = call_result_size(&call, "kept", most_elements(mask->shape));
    call_input(&call, "mask", mask);
    call_size(&call, "length", element_count(mask->shape));
    call_output(&call, "positions", TYPE_INT32, SHAPE(count));
    return *finish_call(&call);
}

typedef struct {
    const Tensor *keys;
    int64_t position;
} Key;

static int compare_values(const Key *a, const Key *b)
{
    const Tensor *t = a->keys;

    if (is_string(t->type))
        return strcmp(tensor_string(t, a->position), tensor_string(t, b->position));

    Scalar p = load_scalar(t->type, t->data, a->position);
    Scalar q = load_scalar(t->type, t->data, b->position);
    if (!is_float(t->type))
        return (p.i > q.i) - (p.i < q.i);
    return isnan(p.f) || isnan(q.f) ? !isnan(q.f) - !isnan(p.f) : (p.f > q.f) - (p.f < q.f);
}

static int compare_keys(const void *first, const void *second)
{
    const Key *a = first, *b = second;
    int order = compare_values(a, b);

    return order ? order : (a->position > b->position) - (a->position < b->position);
}

const Tensor *distinct_keys(Arena *arena, const Tensor *keys, Integers *positions)
{
    int64_t count = tensor_count(keys);
    Key *sorted = NEW_ARRAY(arena, Key, count);
    Integers kept = {0};

    for (int64_t i = 0; i < count; i++)
        sorted[i] = (Key){keys, i};
    qsort(sorted, (size_t)count, sizeof(Key), compare_keys);
    for (int64_t i = 0; i < count; i++)
        if (i + 1 == count || compare_values(&sorted[i], &sorted[i + 1]))
            list_add(arena, &kept, sorted[i].position);
    if (positions)
        *positions = kept;
    return take_elements(arena, keys, &kept);
}

/* A vocabulary lies end to end, which takes a fraction of what slots would. */
static void call_vocabulary(Call *call, const Tensor *words)
{
    Module *m = call->module;
    Text text = new_text(m->arena);
    Integers starts = {0};

    for (int64_t i = 0; i < tensor_count(words); i++) {
        list_add(m->arena, &starts, (int64_t)text.length);
        text_write(&text, tensor_string(words, i), strlen(tensor_string(words, i)) + 1);
    }
    call_table(call, "letters", TYPE_UINT8, (int64_t)text.length, text_string(&text));
    call_input(call, "starts", index_table(m, &starts));
}

Value *key_positions(Op *op, Value *x, const Tensor *keys)
{
    Integers positions;
    const Tensor *sorted = distinct_keys(op->arena, keys, &positions);
    Call call = new_call(op->m, "search");

    if (is_string(x->type) != is_string(keys->type))
        refuse(op, "its keys are %s, but its input is not\nhelp: make their types agree",
               type_name(keys->type));
    if (!positions.count)
        return zeros(op->m, TYPE_INT32, x->shape);
    call_int(&call, "reads_strings", is_string(x->type));
    if (is_string(x->type))
        call_vocabulary(&call, sorted);
    else
        call_keys(&call, constant(op->m, sorted));
    call_input(&call, "x", is_string(x->type) ? x : cast(x, keys->type));
    call_input(&call, "origins", index_table(op->m, &positions));
    call_size(&call, "count", element_count(x->shape));
    call_int(&call, "key_count", positions.count);
    call_int(&call, "absent", tensor_count(keys));
    call_output(&call, "y", TYPE_INT32, x->shape);
    return *finish_call(&call);
}
