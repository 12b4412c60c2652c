/* The model's inputs and outputs, as the arguments of the main graph. */
#include "decompose/core/form.h"
#include "decompose/core/input_shapes.h"
#include "decompose/core/map_inputs.h"
#include "decompose/core/port_scales.h"

enum { DEFAULT_SEQUENCE_CAPACITY = 16 };

static Value *add_input(Decomposer *d, Port port, ElemType type, Shape shape)
{
    Value *v = graph_input(d->m, type, shape);

    v->name = port.name;
    list_add(d->m->arena, &d->interface.inputs, port);
    return v;
}

static Dim input_symbol(Decomposer *d, Port port, const char *suffix, int64_t high)
{
    Dim size = new_symbol(&d->m->dims, format(d->m->arena, "%s_%s", port.name, suffix), 0, high);

    dim_symbol(size)->is_input = true;
    return size;
}

static int64_t sequence_capacity(const Decomposer *d, Port port, const Datum *sample)
{
    Context *context = d->m->context;

    if (context->options->max_sequence)
        return context->options->max_sequence;
    if (sample && !context->options->keeps_capacities)
        return sample->tensors.count;
    report(context, SEVERITY_NOTE,
           "input %s is a sequence, and has room for %d tensors\n"
           "help: for another number, pass --max-sequence N",
           quoted(d->m->arena, port.name), DEFAULT_SEQUENCE_CAPACITY);
    return DEFAULT_SEQUENCE_CAPACITY;
}

static const Sequence *sequence_port(Decomposer *d, const OnnxValue *input, Port port,
                                     const Datum *sample)
{
    ShapeRange range = input_range(d, input, sample);
    int64_t capacity = range.has_tensors ? sequence_capacity(d, port, sample) : 0;
    int64_t room = dim_high(dim_times(element_count(range.high), capacity));
    Dim length = input_symbol(d, port, "length", capacity);
    Value *elements = add_input(d, port, core_type(d, input->type.elem),
                                SHAPE(input_symbol(d, port, "elements", room)));

    port.part = PART_SHAPES;

    Value *shapes = add_input(d, port, TYPE_INT32, SHAPE(length, dim(range.low.rank)));
    const Sequence *s = pooled_sequence(elements, shapes, range);
    check_pooled(s);
    return s;
}

static Value *tensor_port(Decomposer *d, const OnnxValue *input, Port port, const Datum *sample)
{
    ElemType type = core_type(d, input->type.elem);
    const Tensor *given = sample && !sample->is_absent ? sample->tensors.items[0] : NULL;
    Value *v = add_input(d, port, type, input_shape(d, input, given));

    if (given && shape_equal(given->shape, v->shape) && given->type == type)
        v->node->tensor = given;
    return v;
}

static Binding constant_binding(Decomposer *d, const OnnxValue *input, const Datum *datum)
{
    ElemType type = core_type(d, input->type.elem);
    Value **tensors = NEW_ARRAY(d->m->arena, Value *, datum->tensors.count);
    Binding binding = {0};

    if (datum->is_absent)
        return absent_binding(d->m, type, holds_sequence(input->type.holder));
    for (int i = 0; i < datum->tensors.count; i++) {
        input_shape(d, input, datum->tensors.items[i]);
        tensors[i] = core_constant(d, datum->tensors.items[i]);
    }
    if (holds_sequence(input->type.holder))
        binding.sequence = listed_sequence(d->m, type, tensors, datum->tensors.count);
    else
        binding.tensor = tensors[0];
    return binding;
}

static Binding bind_input(Decomposer *d, const OnnxValue *input, const InputFacts *facts)
{
    Port port = {.name = input->name, .holder = input->type.holder};
    Binding binding = {0};

    if (port.holder == HOLDS_MAP)
        input = map_as_vector(d, input, &port.keys);
    if (facts->constant)
        return constant_binding(d, input, facts->constant);
    if (holds_sequence(port.holder))
        binding.sequence = sequence_port(d, input, port, facts->sample);
    else
        binding.tensor = tensor_port(d, input, port, facts->sample);
    port.part = PART_PRESENT;
    if (holds_optional(port.holder))
        binding.present = add_input(d, port, TYPE_BOOL, SCALAR_SHAPE);
    return binding;
}

void bind_inputs(Decomposer *d)
{
    const OnnxValues *inputs = &d->model->graph->inputs;
    int errors = d->m->context->errors;

    for (int i = 0; i < inputs->count; i++)
        d->bindings[inputs->items[i]->id] = bind_input(d, inputs->items[i], &d->facts[i]);
    check_size_options(d);
    if (d->m->context->errors > errors || d->unsized.count)
        give_up(d->m->context);
    d->has_inputs = true;
}

static bool has_part(Holder holder, Part part)
{
    return part == PART_ELEMENTS ||
           (part == PART_SHAPES ? holds_sequence(holder) : holds_optional(holder));
}

static void bind_output(Decomposer *d, const OnnxValue *output)
{
    Binding binding = d->bindings[output->id];
    Port port = {output->name, output->type.holder, .keys = binding.keys};
    BindingForm form = form_of(binding, INT32_MAX);

    form.is_optional = holds_optional(port.holder);
    append_parts(d->m, binding, form, &d->m->main->outputs);
    for (port.part = PART_ELEMENTS; port.part < PART_COUNT; port.part++)
        if (has_part(port.holder, port.part))
            list_add(d->m->arena, &d->interface.outputs, port);
}

void bind_outputs(Decomposer *d)
{
    const OnnxValues *outputs = &d->model->graph->outputs;

    for (int i = 0; i < outputs->count; i++)
        bind_output(d, outputs->items[i]);
    settle_port_scales(d->m->main, &d->interface);
}
