#include "decompose/support/tables.h"

#include <string.h>

Integers integers_of(Arena *arena, const Tensor *t)
{
    Integers list = {0};

    for (int64_t i = 0, count = tensor_count(t); i < count; i++)
        list_add(arena, &list, tensor_int(t, i));
    return list;
}

Tensor *take_elements(Arena *arena, const Tensor *t, const Integers *positions)
{
    Tensor *taken = new_tensor(arena, t->type, SHAPE(dim(positions->count)));

    for (int i = 0; i < positions->count; i++)
        copy_element(taken, i, t, positions->items[i]);
    return taken;
}

Value *integer_table(Module *m, ElemType type, const Integers *list)
{
    Tensor *t = new_tensor(m->arena, type, SHAPE(dim(list->count)));

    for (int i = 0; i < list->count; i++)
        set_int(t, i, list->items[i]);
    return constant(m, t);
}

Value *index_table(Module *m, const Integers *list)
{
    int64_t most = 0;

    for (int i = 0; i < list->count; i++)
        most = max64(most, list->items[i]);

    ElemType type = most <= UINT8_MAX ? TYPE_UINT8 : most <= UINT16_MAX ? TYPE_UINT16 : TYPE_INT32;
    return integer_table(m, type, list);
}

Value *number_table(Module *m, ElemType type, const Numbers *list)
{
    Tensor *t = new_tensor(m->arena, type, SHAPE(dim(list->count)));

    for (int i = 0; i < list->count; i++)
        set_number(t, i, list->items[i]);
    return constant(m, t);
}

const Tensor *attr_list(Op *op, const char *names)
{
    const Tensor *found = NULL;
    Words words = {0};

    add_words(op->arena, &words, names);
    for (int i = 0; i < words.count; i++) {
        const Attribute *given = find_attribute(op->node, words.items[i]);
        if (given && (!found || !tensor_count(given->value)))
            ignore_attr(op, given->name);
        if (given && !found && tensor_count(given->value))
            found = given->value;
    }
    return found;
}

const Tensor *required_list(Op *op, const char *names, int64_t count)
{
    const Tensor *t = attr_list(op, names);
    int length = (int)strcspn(names, " ");

    if (!t && count)
        refuse(op, "attribute \"%.*s\" is missing or empty\nhelp: give it values", length, names);
    if (t && count != ANY_COUNT && tensor_count(t) != count)
        refuse(op, "attribute \"%.*s\" has %" PRId64 " values\nhelp: it needs %" PRId64, length,
               names, tensor_count(t), count);
    return t;
}
