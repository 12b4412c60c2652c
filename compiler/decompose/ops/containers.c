/* Sequences and optionals. */
#include "decompose/control/iterate.h"

enum { LONGEST_LIST = 1024 }; /* a longer sequence is pooled, to keep the code small */

static const Sequence *sequence_input(Op *op, int index)
{
    return input_binding(op, index).sequence;
}

static void set_sequence(Op *op, int index, const Sequence *s)
{
    set_output_binding(op, index, (Binding){.sequence = s});
}

/* Of SequenceConstruct, and with no inputs of SequenceEmpty. */
static void decompose_construct(Op *op)
{
    Value **tensors = NEW_ARRAY(op->arena, Value *, input_count(op));

    ignore_attr(op, "dtype");
    for (int k = 0; k < input_count(op); k++)
        tensors[k] = input(op, k);
    set_sequence(op, 0, listed_sequence(op->m, output_type(op, 0), tensors, input_count(op)));
}

static void decompose_length(Op *op)
{
    set_output(op, 0, dimension(op->m, TYPE_INT64, sequence_length(sequence_input(op, 0))));
}

/* From 0 to `last`, which is also the default. Negative ones count from the end. */
static Dim position_input(Op *op, int index, Dim length, Dim last)
{
    const char *rule = "the position must be within the sequence";
    Value *given = has_input(op, index) ? scalar_input(op, index, TYPE_INT64, 0)
                                        : dimension(op->m, TYPE_INT64, last);
    Value *wrapped = add(given, dimension(op->m, TYPE_INT64, length));
    Value *position = where(with_number(S_LESS, given, 0), wrapped, given);
    const Dim *known = known_dims(position);

    /* In a body, a position that can only be wrong is an error only if that body runs. */
    if (!known || op->m->building != op->m->main)
        require_true(binary(S_LESS_EQUAL, position, dimension(op->m, TYPE_INT64, last)),
                     STATUS_BAD_INDEX, rule);
    else
        require_at_most(op->m, *known, last, STATUS_BAD_INDEX, rule);
    if (!known)
        return size_from(position, "position", 0, max64(dim_high(last), 1), STATUS_BAD_INDEX);
    require_true(binary(S_LESS_EQUAL, number_like(position, 0), position), STATUS_BAD_INDEX, rule);
    if (dim_high(*known) > dim_high(last)) /* such as the step of an open-ended loop */
        return dim_max(dim_min(*known, dim(dim_high(last))), dim(0));
    return is_fixed(*known) && is_fixed(last) ? dim_max(*known, dim(0)) : *known;
}

static void decompose_at(Op *op)
{
    const Sequence *s = sequence_input(op, 0);
    Dim length = sequence_length(s), position = position_input(op, 1, length, dim_plus(length, -1));

    set_output(op, 0, sequence_at(op->m, s, position));
}

static void decompose_insert(Op *op)
{
    const Sequence *s = sequence_input(op, 0);
    Dim length = sequence_length(s), position = position_input(op, 2, length, length);

    set_sequence(op, 0, splice_sequence(op->m, s, position, 0, input(op, 1)));
}

static void decompose_erase(Op *op)
{
    const Sequence *s = sequence_input(op, 0);
    Dim length = sequence_length(s), position = position_input(op, 1, length, dim_plus(length, -1));

    set_sequence(op, 0, s->range.has_tensors ? splice_sequence(op->m, s, position, 1, NULL) : s);
}

/* Makes one tensor of each output sequence. */
typedef struct {
    void (*make)(Op *op, Dim position, Value **tensors, const void *data);
    const void *data;
} Maker;

static void append_tensors(Op *op, Iteration *it, const void *data)
{
    const Maker *maker = data;
    Value **tensors = NEW_ARRAY(op->arena, Value *, output_count(op));

    maker->make(op, it->position, tensors, maker->data);
    for (int k = 0; k < output_count(op); k++) {
        const Sequence *s = it->carried[k].sequence;
        it->carried[k].sequence = splice_sequence(op->m, s, sequence_length(s), 0, tensors[k]);
    }
}

static void make_sequences(Op *op, Dim length, bool is_listed, Maker maker)
{
    Binding *empty = NEW_ARRAY(op->arena, Binding, output_count(op));
    const Binding *results = empty;

    for (int k = 0; k < output_count(op); k++)
        empty[k].sequence = listed_sequence(op->m, output_type(op, k), NULL, 0);
    if (is_listed && is_fixed(length) && length.constant <= LONGEST_LIST)
        for (int64_t i = 0; i < length.constant; i++)
            append_tensors(op, &(Iteration){.position = dim(i), .carried = empty}, &maker);
    else
        results = iterate(op, &(LoopPlan){.limit = dimension(op->m, TYPE_INT64, length),
                                          .initial = empty,
                                          .carried_count = output_count(op),
                                          .build_body = append_tensors,
                                          .data = &maker});
    for (int k = 0; k < output_count(op); k++)
        set_output_binding(op, k, results[k]);
}

static void map_tensors(Op *op, Dim position, Value **tensors, const void *body)
{
    Binding *inputs = NEW_ARRAY(op->arena, Binding, input_count(op));

    for (int k = 0; k < input_count(op); k++) {
        const Sequence *s = sequence_input(op, k);
        inputs[k].tensor = s ? sequence_at(op->m, s, position) : input(op, k);
    }

    const Binding *outputs = decompose_subgraph(op, body, inputs);
    for (int k = 0; k < output_count(op); k++)
        tensors[k] = outputs[k].tensor;
}

static void decompose_sequence_map(Op *op)
{
    const Sequence *first = sequence_input(op, 0);

    for (int k = 1; k < input_count(op); k++)
        if (sequence_input(op, k))
            require_equal(op->m, sequence_length(first), sequence_length(sequence_input(op, k)),
                          "lengths of the sequences");
    make_sequences(op, sequence_length(first), !first->elements,
                   (Maker){map_tensors, attr_graph(op, "body")});
}

typedef struct {
    Value *x;
    int axis;
    Dim chunk;
    bool drops_axis;
} Chunks;

static void take_chunk(Op *op, Dim position, Value **tensors, const void *data)
{
    const Chunks *c = data;
    Dim size = c->x->shape.dims[c->axis], start = dim_mul(position, c->chunk), quotient;
    Dim count = dim_divides(size, c->chunk, &quotient)
                    ? c->chunk
                    : dim_max(dim_min(c->chunk, dim_sub(size, start)), dim(0));

    (void)op;
    *tensors =
        c->drops_axis ? pick(c->x, c->axis, position) : slice(c->x, c->axis, start, count, 1);
}

static const Sequence *split_by_sizes(Op *op, Value *x, int axis, Value *sizes)
{
    int count = (int)most_elements(sizes->shape);
    Dim size = x->shape.dims[axis], start = dim(0);
    Dim *lengths = NEW_ARRAY(op->arena, Dim, count);
    Value **parts = NEW_ARRAY(op->arena, Value *, count);

    for (int i = 0; i < count; i++) {
        lengths[i] =
            size_from(pick(sizes, 0, dim(i)), "split", 0, dim_high(size), STATUS_BAD_VALUE);
        parts[i] = slice(x, axis, start, lengths[i], 1);
        start = dim_add(start, lengths[i]);
    }
    require_equal(op->m, start, size, "sizes of the axis and of its parts together");
    return listed_sequence(op->m, x->type, parts, count);
}

typedef struct {
    Value *x, *starts, *sizes;
    int axis;
} Parts;

static void take_part(Op *op, Dim position, Value **tensors, const void *data)
{
    const Parts *p = data;
    Dim size = p->x->shape.dims[p->axis];
    Dim start =
        size_from(pick(p->starts, 0, position), "start", 0, dim_high(size), STATUS_BAD_VALUE);
    double each;
    Dim count =
        uniform_number(p->sizes, &each) && each >= 0 && each <= INT32_MAX
            ? dim((int64_t)each)
            : size_from(pick(p->sizes, 0, position), "split", 0, dim_high(size), STATUS_BAD_VALUE);

    require_at_most(op->m, dim_add(start, count), size, STATUS_BAD_VALUE, "each part must fit");
    *tensors = slice(p->x, p->axis, start, count, 1);
}

static void split_by_open_list(Op *op, Value *x, int axis, Value *sizes)
{
    Value *total = reduce(S_ADD, sizes, 1);

    require_true(binary(S_EQUAL, total, dimension(op->m, TYPE_INT64, x->shape.dims[axis])),
                 STATUS_BAD_VALUE, "the parts must add up to the axis");

    Parts parts = {x, cumulate(S_ADD, sizes, 0, true), sizes, axis};
    make_sequences(op, sizes->shape.dims[0], false, (Maker){take_part, &parts});
}

static void decompose_split_to_sequence(Op *op)
{
    Value *x = input(op, 0), *split = optional_input(op, 1);
    /* ONNX ignores keepdims if there is a split. PyTorch's unbind and ONNX Runtime don't. */
    Chunks chunks = {x, attr_axis(op, "axis", x->shape.rank), dim(1),
                     !attr_int(op, "keepdims") && (!split || is_number(split, 1))};
    Dim size = x->shape.dims[chunks.axis];

    if (split && split->shape.rank) {
        require_rank(op, split, 0, 1);
        if (is_fixed(split->shape.dims[0]) && most_elements(split->shape) <= LONGEST_LIST)
            set_sequence(op, 0, split_by_sizes(op, x, chunks.axis, split));
        else
            split_by_open_list(op, x, chunks.axis, cast(split, TYPE_INT64));
        return;
    }
    if (split) {
        int64_t largest = max64(dim_high(size), 1);
        split = with_number(S_MIN, cast(split, TYPE_INT64), (double)largest);
        chunks.chunk = size_from(split, "split", 1, largest, STATUS_BAD_VALUE);
    }
    make_sequences(op, dim_ceil_div(size, chunks.chunk), true, (Maker){take_chunk, &chunks});
}

static void append_along_axis(Op *op, Iteration *it, const void *axis)
{
    Value *parts[] = {it->carried[0].tensor, NULL};

    parts[1] = sequence_at(op->m, sequence_input(op, 0), dim_plus(it->position, 1));
    it->carried[0].tensor = concat(parts, 2, *(const int *)axis);
}

static Value *concat_pooled(Op *op, const Sequence *s, int axis, bool adds_axis)
{
    Dim length = sequence_length(s);

    require_at_most(op->m, dim(1), length, STATUS_BAD_VALUE, "the sequence must not be empty");
    if (adds_axis || dim_equal(s->range.low.dims[axis], s->range.high.dims[axis])) {
        Value *y = move_axis(stack_sequence(op->m, s), 0, axis);
        if (adds_axis)
            return y;
        return reshape(y, with_dim(remove_dim(y->shape, axis), axis,
                                   dim_mul(length, y->shape.dims[axis + 1])));
    }

    Binding first = {.tensor = sequence_at(op->m, s, dim(0))};
    LoopPlan others = {.limit = dimension(op->m, TYPE_INT64, dim_plus(length, -1)),
                       .initial = &first,
                       .carried_count = 1,
                       .build_body = append_along_axis,
                       .data = &axis};
    return iterate(op, &others)->tensor;
}

static void decompose_concat_from_sequence(Op *op)
{
    const Sequence *s = sequence_input(op, 0);
    bool adds_axis = attr_int(op, "new_axis");

    if (!s->range.has_tensors)
        refuse(op, "its sequence is always empty\nhelp: insert a tensor first");

    int axis = attr_axis(op, "axis", s->range.low.rank + adds_axis);
    if (s->elements) {
        set_output(op, 0, concat_pooled(op, s, axis, adds_axis));
        return;
    }
    if (s->range.has_mixed_ranks)
        refuse(op, "the tensors of its sequence differ in rank\nhelp: Reshape them to one rank");

    Value **parts = NEW_ARRAY(op->arena, Value *, s->listed.count);
    for (int i = 0; i < s->listed.count; i++)
        parts[i] = adds_axis ? unsqueeze(s->listed.items[i], axis) : s->listed.items[i];
    set_output(op, 0, concat(parts, s->listed.count, axis));
}

static void decompose_optional(Op *op)
{
    Binding binding;

    ignore_attr(op, "type");
    if (has_input(op, 0)) {
        binding = input_binding(op, 0);
        binding.present = integer(op->m, TYPE_BOOL, 1);
    } else {
        binding = absent_binding(op->m, output_type(op, 0),
                                 holds_sequence(op->node->outputs.items[0]->type.holder));
    }
    set_output_binding(op, 0, binding);
}

static void decompose_has_element(Op *op)
{
    Value *present = has_input(op, 0) ? input_binding(op, 0).present : NULL;

    set_output(op, 0, present ? present : integer(op->m, TYPE_BOOL, has_input(op, 0)));
}

static void decompose_get_element(Op *op)
{
    Binding binding = input_binding(op, 0);

    if (binding.present)
        require_true(binding.present, STATUS_BAD_VALUE, "the optional must have a value");
    binding.present = NULL;
    set_output_binding(op, 0, binding);
}

const OpRow containers_ops[] = {
    {"SequenceEmpty", decompose_construct, .keeps_types = true},
    {"SequenceConstruct", decompose_construct, .keeps_types = true},
    {"SequenceLength", decompose_length, .keeps_types = true},
    {"SequenceAt", decompose_at, .keeps_types = true},
    {"SequenceInsert", decompose_insert, .keeps_types = true},
    {"SequenceErase", decompose_erase, .keeps_types = true},
    {"SequenceMap", decompose_sequence_map, .keeps_types = true},
    {"SplitToSequence", decompose_split_to_sequence, .keeps_types = true},
    {"ConcatFromSequence", decompose_concat_from_sequence, .keeps_types = true},
    {"Optional", decompose_optional, .keeps_types = true},
    {"OptionalHasElement", decompose_has_element, .keeps_types = true},
    {"OptionalGetElement", decompose_get_element, .keeps_types = true},
    {0},
};
