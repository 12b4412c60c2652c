#include "decompose/core/form.h"

static bool is_absent(Binding binding)
{
    return binding.present && is_number(binding.present, 0);
}

BindingForm form_of(Binding binding, int first_local)
{
    BindingForm form = {binding.sequence != NULL, binding.present != NULL, {0}};

    if (binding.sequence)
        form.range = binding.sequence->range;
    else if (!is_absent(binding))
        form.range = range_of_shape(binding.tensor->shape);
    form.range = without_symbols(form.range, first_local);
    return form;
}

BindingForm join_forms(BindingForm a, BindingForm b)
{
    return (BindingForm){a.is_sequence, a.is_optional || b.is_optional,
                         join_ranges(a.range, b.range)};
}

void append_parts(Module *m, Binding binding, BindingForm form, Values *parts)
{
    if (form.is_sequence) {
        const Sequence *pooled = as_pooled(m, binding.sequence, form.range.low.rank);
        list_add(m->arena, parts, pooled->elements);
        list_add(m->arena, parts, pooled->shapes);
    } else {
        list_add(m->arena, parts,
                 is_absent(binding) ? zeros(m, binding.tensor->type, form.range.low)
                                    : binding.tensor);
    }
    if (form.is_optional)
        list_add(m->arena, parts, binding.present ? binding.present : integer(m, TYPE_BOOL, 1));
}

Binding from_parts(BindingForm form, Value *const **cursor)
{
    Value *const *parts = *cursor;
    Binding binding = {0};

    *cursor += 1 + form.is_sequence + form.is_optional;
    if (form.is_sequence)
        binding.sequence = pooled_sequence(parts[0], parts[1], form.range);
    else
        binding.tensor = parts[0];
    if (form.is_optional && !form.is_sequence && !form.range.has_tensors)
        return absent_binding(module_of(parts[0]), parts[0]->type, false);
    binding.present = form.is_optional ? parts[1 + form.is_sequence] : NULL;
    return binding;
}

Binding absent_binding(Module *m, ElemType type, bool is_sequence)
{
    Binding binding = {.present = integer(m, TYPE_BOOL, 0)};

    if (is_sequence)
        binding.sequence = listed_sequence(m, type, NULL, 0);
    else
        binding.tensor = zeros(m, type, SCALAR_SHAPE);
    return binding;
}
