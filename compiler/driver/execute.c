#include "driver/execute.h"

#include <inttypes.h>
#include <string.h>

#include "driver/marshal.h"
#include "driver/streamed/feed.h"

/* Sets the symbols from the inputs' shapes. Returns the first input that does not fit, or -1. */
static int bind_symbols(const Interface *interface, const Tensor *const *tensors, int64_t *symbols)
{
    const Graph *g = interface->graph;

    for (int i = 0; i < g->module->dims.symbols.count; i++)
        symbols[i] = -1;
    for (int i = 0; i < interface->inputs.count; i++) {
        Shape want = g->inputs.items[i]->shape;
        if (!tensors[i] || tensors[i]->shape.rank != want.rank)
            return i;
        for (int axis = 0; axis < want.rank; axis++) {
            const Symbol *symbol = dim_symbol(want.dims[axis]);
            int64_t size = tensors[i]->shape.dims[axis].constant;
            if (symbol && symbols[symbol->index] < 0 && size >= symbol->low && size <= symbol->high)
                symbols[symbol->index] = size;
            if (symbol && symbols[symbol->index] < 0)
                return i;
        }
    }
    for (int i = 0; i < interface->inputs.count; i++) {
        const Port *port = &interface->inputs.items[i];
        Shape want = g->inputs.items[i]->shape;
        for (int axis = 0; axis < want.rank; axis++)
            if (dim_evaluate(want.dims[axis], symbols) != tensors[i]->shape.dims[axis].constant &&
                !(port->hop && axis == port->time_axis))
                return i;
    }
    return -1;
}

static int64_t *new_symbol_values(Arena *arena, const Graph *g)
{
    return NEW_ARRAY(arena, int64_t, g->module->dims.symbols.count);
}

bool runner_fits(Context *context, const Runner *runner, const Model *model,
                 const InputFacts *facts)
{
    if (!runner->program || runner->is_tied_to_samples)
        return false;

    const Interface *interface = &runner->program->interface;
    return bind_symbols(interface, pack_inputs(context->arena, interface, model, facts),
                        new_symbol_values(context->arena, interface->graph)) < 0;
}

static const char *help_with_bounds(Arena *arena, Shape want, Shape given)
{
    for (int axis = 0; want.rank == given.rank && axis < want.rank; axis++) {
        const Symbol *symbol = dim_symbol(want.dims[axis]);
        int64_t size = given.dims[axis].constant;
        if (symbol && (size < symbol->low || size > symbol->high))
            return format(arena, "for a size of %" PRId64 ", pass --dim %s=%" PRId64 "..%" PRId64,
                          size, quoted(arena, symbol->name), min64(size, symbol->low),
                          max64(size, symbol->high));
    }
    return "check the data, and any bounds given with --dim";
}

_Noreturn static void refuse_input(Context *context, const Value *input, const Tensor *given)
{
    Arena *arena = context->arena;

    if (!given)
        fail(context,
             "the data for input %s is over its capacity\n"
             "help: raise --max-string or --max-sequence, or check its shapes",
             quoted(arena, input->name));
    fail(context, "input %s is %s, but its data is %s\nhelp: %s", quoted(arena, input->name),
         shape_text(arena, input->shape), shape_text(arena, given->shape),
         help_with_bounds(arena, input->shape, given->shape));
}

const Tensor **fit_inputs(Context *context, const Program *program, const Model *model,
                          const InputFacts *facts, int32_t *dims)
{
    const Graph *g = program->interface.graph;
    const Tensor **inputs = pack_inputs(context->arena, &program->interface, model, facts);
    int64_t *symbols = new_symbol_values(context->arena, g);
    int misfit = bind_symbols(&program->interface, inputs, symbols);

    if (misfit >= 0)
        refuse_input(context, g->inputs.items[misfit], inputs[misfit]);
    for (int i = 0; i < program->dim_fields.count; i++)
        if (program->dim_fields.items[i].symbol)
            dims[i] = (int32_t)symbols[program->dim_fields.items[i].symbol->index];
    for (int i = 0; i < model->graph->inputs.count; i++)
        if (model->graph->inputs.items[i]->type.holder == HOLDS_TENSOR && facts[i].sample &&
            facts[i].sample->is_absent)
            dims[program->dim_fields.count] = true;
    return inputs;
}

/* Clears the exchange but for a stream's state, and gives it the inputs' sizes. */
static const Tensor **prepare_exchange(Context *context, const Runner *runner, const Model *model,
                                       const InputFacts *facts)
{
    const Exchange *x = &runner->exchange;

    /* An output that the code fails to write must not pass for being left from the last run. */
    memset(x->memory, 0, x->stream_offset);
    return fit_inputs(context, runner->program, model, facts, x->dims);
}

void load_inputs(Context *context, Runner *runner, const Model *model, const InputFacts *facts)
{
    const Tensor **inputs = prepare_exchange(context, runner, model, facts);

    if (runner->program->interface.stream_kind) {
        feed_signal(context, runner, inputs);
        return;
    }
    for (int i = 0; i < runner->program->interface.inputs.count; i++)
        memcpy(runner->exchange.buffers[i], inputs[i]->data, (size_t)tensor_bytes(inputs[i]));
}

Shape output_shape(const Program *program, int index, const int32_t *dims)
{
    Shape shape = program->interface.graph->outputs.items[index]->shape;

    for (int i = 0; i < program->dim_fields.count; i++) {
        const DimField *field = &program->dim_fields.items[i];
        if (!field->symbol && field->output == index)
            shape.dims[field->axis] = dim(dims[i]);
    }
    return shape;
}

const Datum *last_outputs(Context *context, const Runner *runner, const Model *model)
{
    Arena *arena = context->arena;
    const Program *program = runner->program;
    const Graph *g = program->interface.graph;
    const Tensor **outputs = NEW_ARRAY(arena, const Tensor *, g->outputs.count);

    for (int i = 0; i < program->interface.outputs.count; i++) {
        Tensor t = {g->outputs.items[i]->type, output_shape(program, i, runner->exchange.dims),
                    runner->exchange.buffers[program->interface.inputs.count + i]};
        outputs[i] = arena_copy(arena, &t, 1, sizeof t);
    }
    return unpack_outputs(arena, &program->interface, model, outputs);
}

const Datum *execute(Context *context, Runner *runner, const Model *model, const InputFacts *facts)
{
    const Interface *interface = &runner->program->interface;

    if (interface->stream_kind)
        return unpack_outputs(
            context->arena, interface, model,
            feed_signal(context, runner, prepare_exchange(context, runner, model, facts)));
    load_inputs(context, runner, model, facts);
    run_exchange(context, runner);
    return last_outputs(context, runner, model);
}
