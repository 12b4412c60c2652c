#include "driver/cases/testbench.h"

#include <math.h>
#include <string.h>

#include "driver/cases/case_settings.h"
#include "driver/execute.h"
#include "driver/marshal.h"

static bool can_give(const Value *output, const Tensor *t)
{
    bool can = t && t->type == output->type && t->shape.rank == output->shape.rank;

    for (int axis = 0; can && axis < t->shape.rank; axis++)
        can = t->shape.dims[axis].constant >= dim_low(output->shape.dims[axis]) &&
              t->shape.dims[axis].constant <= dim_high(output->shape.dims[axis]);
    return can;
}

static const Tensor *expected_tensor(Context *context, const Port *port, const Value *output,
                                     const DataSet *set, const Datum *datum)
{
    Arena *arena = context->arena;

    const Tensor *given = as_kept(arena, port, output->type, datum->tensors.items[0]);
    const Tensor *t = is_string(given->type) && is_string(output->type)
                          ? restring(arena, given, output->type)
                          : given;
    if (!can_give(output, t))
        fail(context,
             "output %s is %s, but %s expects %s\nhelp: check that the case is this model's",
             quoted(arena, port->name), type_text(arena, output->type, output->shape),
             quoted(arena, set->folder), type_text(arena, given->type, given->shape));
    return t;
}

static void require_tensors(Context *context, const Interface *interface)
{
    for (int i = 0; i < interface->outputs.count; i++) {
        const Port *port = &interface->outputs.items[i];
        if (port->holder != HOLDS_TENSOR && port->holder != HOLDS_MAP)
            fail(context,
                 "a test bench can't check output %s, which is a sequence or an optional\n"
                 "help: use `onnxc verify --board`",
                 quoted(context->arena, port->name));
    }
}

/* A test bench can't judge layers, so it allows only a drift that a real fault would exceed. */
static double whole_atol(Context *context, const Case *c, int output)
{
    Tolerance tolerance = c->tolerances[output];
    Extent extent = expected_extent(c, output);

    if (tolerance.drift <= fmax(tolerance.atol, (extent.high - extent.low) / 4))
        return fmax(tolerance.atol, tolerance.drift);
    report(context, SEVERITY_WARNING,
           "rounding can move output %s as far as a fault, so the test bench may fail right code\n"
           "help: `onnxc verify --board` judges it layer by layer",
           quoted(context->arena, c->model->graph->outputs.items[output]->name));
    return tolerance.atol;
}

static void require_single_hops(Context *context, const Interface *interface,
                                const Tensor *const *inputs)
{
    for (int i = 0; i < interface->inputs.count; i++)
        if (interface->inputs.items[i].hop &&
            !shape_equal(inputs[i]->shape, interface->graph->inputs.items[i]->shape))
            fail(context, "a test bench takes one hop from each data set\n"
                          "help: for a longer signal, use `onnxc verify --board`");
}

static Trial make_trial(Context *context, const Case *c, const Program *program, const DataSet *set)
{
    const Graph *g = program->interface.graph;
    const Tensor **tensors =
        NEW_ARRAY(context->arena, const Tensor *,
                  program->interface.inputs.count + program->interface.outputs.count);
    const Tensor **outputs = tensors + program->interface.inputs.count;
    int32_t *dims = NEW_ARRAY(context->arena, int32_t, program->dim_fields.count + 1);

    memcpy(tensors, fit_inputs(context, program, c->model, set->facts, dims),
           sizeof(Tensor *) * (size_t)program->interface.inputs.count);
    require_single_hops(context, &program->interface, tensors);
    for (int i = 0; i < program->interface.outputs.count; i++)
        if (set->expected[i])
            outputs[i] = expected_tensor(context, &program->interface.outputs.items[i],
                                         g->outputs.items[i], set, set->expected[i]);
    for (int i = 0; i < program->dim_fields.count; i++) {
        const DimField *f = &program->dim_fields.items[i];
        if (!f->symbol && outputs[f->output])
            dims[i] = (int32_t)outputs[f->output]->shape.dims[f->axis].constant;
    }
    return (Trial){tensors, dims};
}

void write_case_testbench(Context *context, Model *model, const Program *program, FILE *stream)
{
    const Values *outputs = &program->interface.graph->outputs;
    const OnnxValues *inputs = &model->graph->inputs;
    int compiled_inputs = inputs->count;
    Case c = read_case(context, model, context->options->testbench);
    Trial *trials = NEW_ARRAY(context->arena, Trial, c.sets.count);
    double *rtols = NEW_ARRAY(context->arena, double, outputs->count);
    double *atols = NEW_ARRAY(context->arena, double, outputs->count);

    if (inputs->count > compiled_inputs)
        fail(context, "the case overrides the default of input %s\nhelp: name it with --keep-input",
             quoted(context->arena, inputs->items[compiled_inputs]->name));
    require_tensors(context, &program->interface);
    for (int i = 0; i < c.sets.count; i++)
        trials[i] = make_trial(context, &c, program, &c.sets.items[i]);
    for (int i = 0; i < program->interface.outputs.count; i++) {
        rtols[i] = relative_tolerance(c.tolerances[i], outputs->items[i]->type);
        atols[i] = whole_atol(context, &c, i);
    }
    write_testbench(program, trials, c.sets.count, rtols, atols, stream);
}
