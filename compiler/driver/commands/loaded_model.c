/* A model that the library keeps compiled, for its caller to run on buffers. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "driver/cases/inputs.h"
#include "driver/execute.h"
#include "driver/options/settings.h"
#include "driver/session.h"

struct onnxc_model {
    Arena arena;
    onnxc_session *session;
    const Options *options; /* as they were when it was loaded */
    Runner runner;
    onnxc_tensor *tensors; /* the inputs, and then the outputs */
    int64_t *symbols;
};

static const Interface *interface_of(const onnxc_model *model)
{
    return &model->runner.program->interface;
}

static void set_shape(onnxc_tensor *tensor, ElemType type, Shape shape, const int64_t *symbols)
{
    int64_t count = 1;

    for (int axis = 0; axis < shape.rank; axis++) {
        Dim size = shape.dims[axis];
        tensor->shape[axis] = symbols ? dim_evaluate(size, symbols) : dim_high(size);
        count *= tensor->shape[axis];
    }
    tensor->rank = shape.rank;
    tensor->bytes = (size_t)type_bytes(type, count);
}

static onnxc_tensor describe(Arena *arena, const Port *port, const Value *v)
{
    onnxc_tensor tensor = {port_name(arena, port), type_name(v->type), .scale = port->scale,
                           .zero_point = port->zero_point, .most_bytes = (size_t)most_bytes(v)};

    _Static_assert(ONNXC_MAX_RANK >= MAX_MODEL_RANK, "a port's shape must fit");
    set_shape(&tensor, v->type, v->shape, NULL);
    return tensor;
}

static void load(Context *context, const Request *request)
{
    onnxc_model *loaded = request->data;
    const Model *model = load_model(context, request->subject);

    loaded->runner = prepare_runner(context, model, constant_facts(context, model), TIME_NOTHING);
    loaded->options = own_options(context);

    const Interface *interface = &loaded->runner.program->interface;
    const Graph *g = interface->graph;
    onnxc_tensor *next = loaded->tensors =
        NEW_ARRAY(context->arena, onnxc_tensor, interface->inputs.count + interface->outputs.count);
    for (int i = 0; i < interface->inputs.count; i++)
        *next++ = describe(context->arena, &interface->inputs.items[i], g->inputs.items[i]);
    for (int i = 0; i < interface->outputs.count; i++)
        *next++ = describe(context->arena, &interface->outputs.items[i], g->outputs.items[i]);
    loaded->symbols = NEW_ARRAY(context->arena, int64_t, g->module->dims.symbols.count);
    for (int i = 0; i < g->module->dims.symbols.count; i++)
        loaded->symbols[i] = g->module->dims.symbols.items[i]->high;
}

onnxc_model *onnxc_load(onnxc_session *session, const char *path)
{
    onnxc_model *model = calloc(1, sizeof *model);

    if (!model)
        return NULL;
    model->session = session;

    /* A board's scratch folder holds interrupts back, which must not last the model's life. */
    sigset_t callers_mask;
    pthread_sigmask(SIG_SETMASK, NULL, &callers_mask);
    if (perform_in(&model->arena, session, load, (Request){.subject = path, .data = model})) {
        onnxc_unload(model);
        model = NULL;
    }
    pthread_sigmask(SIG_SETMASK, &callers_mask, NULL);
    return model;
}

void onnxc_unload(onnxc_model *model)
{
    sigset_t callers_mask; /* removing a scratch folder must not unblock what is blocked here */

    pthread_sigmask(SIG_SETMASK, NULL, &callers_mask);
    if (model)
        arena_free(&model->arena);
    free(model);
    pthread_sigmask(SIG_SETMASK, &callers_mask, NULL);
}

const onnxc_tensor *onnxc_input_at(const onnxc_model *model, int index)
{
    return index >= 0 && index < interface_of(model)->inputs.count ? &model->tensors[index] : NULL;
}

const onnxc_tensor *onnxc_output_at(const onnxc_model *model, int index)
{
    const Interface *interface = interface_of(model);

    return index >= 0 && index < interface->outputs.count
               ? &model->tensors[interface->inputs.count + index]
               : NULL;
}

typedef struct {
    onnxc_model *model;
    const char *name;
    int64_t size;
} Resizing;

static void resize(Context *context, const Request *request)
{
    const Resizing *r = request->data;
    const Interface *interface = interface_of(r->model);
    const Graph *g = interface->graph;
    const Symbol *symbol = NULL;

    for (int i = 0; i < g->module->dims.symbols.count; i++)
        if (g->module->dims.symbols.items[i]->is_input &&
            streq(g->module->dims.symbols.items[i]->name, r->name))
            symbol = g->module->dims.symbols.items[i];
    if (!symbol)
        fail(context, "%s is not left to run time\nhelp: set \"dim\" to a range before loading",
             quoted(context->arena, r->name));
    if (r->size < symbol->low || r->size > symbol->high)
        fail(context, "%s can't be %" PRId64 "\nhelp: its range is %" PRId64 " to %" PRId64,
             quoted(context->arena, r->name), r->size, symbol->low, symbol->high);
    r->model->symbols[symbol->index] = r->size;
    for (int i = 0; i < interface->inputs.count; i++)
        set_shape(&r->model->tensors[i], g->inputs.items[i]->type, g->inputs.items[i]->shape,
                  r->model->symbols);
}

onnxc_status onnxc_resize(onnxc_model *model, const char *dimension, int64_t size)
{
    Resizing resizing = {model, dimension, size};

    return perform(model->session, resize, (Request){.data = &resizing}) ? ONNXC_WRONG_USAGE
                                                                         : ONNXC_OK;
}

typedef struct {
    onnxc_model *model;
    const void *const *inputs;
    void *const *outputs;
} Invocation;

static void invoke(Context *context, const Request *request)
{
    const Invocation *call = request->data;
    onnxc_model *model = call->model;
    const Program *program = model->runner.program;
    const Exchange *x = &model->runner.exchange;
    const Interface *interface = interface_of(model);
    const Graph *g = interface->graph;

    context->options = model->options;
    g->module->context = context; /* the one that loaded it is gone */
    for (int i = 0; i < interface->inputs.count; i++)
        memcpy(x->buffers[i], call->inputs[i], model->tensors[i].bytes);
    for (int i = 0; i < program->dim_fields.count; i++)
        if (program->dim_fields.items[i].symbol)
            x->dims[i] = (int32_t)model->symbols[program->dim_fields.items[i].symbol->index];
    run_exchange(context, &model->runner);
    for (int i = 0; i < interface->outputs.count; i++) {
        onnxc_tensor *tensor = &model->tensors[interface->inputs.count + i];
        set_shape(tensor, g->outputs.items[i]->type, output_shape(program, i, x->dims), NULL);
        memcpy(call->outputs[i], x->buffers[interface->inputs.count + i], tensor->bytes);
    }
}

onnxc_status onnxc_invoke(onnxc_model *model, const void *const *inputs, void *const *outputs)
{
    return perform(model->session, invoke,
                   (Request){.data = &(Invocation){model, inputs, outputs}});
}
