/* Constant folding by running the code that would be generated. */
#include "driver/pipeline.h"
#include "jit/jit.h"

static bool is_graph_input(const Value *v)
{
    return v->node->prim == PRIM_INPUT;
}

static bool holds_data(const Value *v)
{
    return v->node->prim == PRIM_CONSTANT || is_graph_input(v);
}

static Interface plain_interface(Arena *arena, Graph *g)
{
    Interface interface = {.graph = g};

    for (int i = 0; i < g->inputs.count; i++)
        list_add(arena, &interface.inputs, (Port){.name = "x"});
    for (int i = 0; i < g->outputs.count; i++)
        list_add(arena, &interface.outputs, (Port){.name = "y"});
    return interface;
}

/* Keeps nothing but the results: a process may have only so many mappings. */
static int run_program(Context *context, const Program *program, const Values *sources,
                       const Values *values, const Tensor **results)
{
    Arena *lasting = context->arena, *passing = inner_arena(lasting);
    void **buffers = NEW_ARRAY(passing, void *, sources->count + values->count);

    context->arena = passing;
    for (int i = 0; i < sources->count; i++)
        buffers[i] = sources->items[i]->node->tensor->data;
    for (int i = 0; i < values->count; i++)
        buffers[sources->count + i] = shared_memory(context, (size_t)most_bytes(values->items[i]));

    int status = call_lightly_isolated(context, load_with_tcc(context, program), buffers, NULL);
    context->arena = lasting;
    for (int i = 0; i < values->count; i++) {
        const Value *v = values->items[i];
        void *data = arena_copy(lasting, buffers[sources->count + i], (size_t)most_bytes(v), 1);
        results[i] = arena_copy(lasting, &(Tensor){v->type, v->shape, data}, 1, sizeof(Tensor));
    }
    arena_free(passing);
    return status;
}

/* Returns false, having run nothing, if the values need more arguments than libtcc can pass. */
static bool evaluate_together(Module *m, const Values *values, const Tensor **results)
{
    enum { MOST_ARGUMENTS = 200 };
    Values sources = {0};
    Graph *g = extract_graph(m, values, holds_data, &sources);

    if (sources.count + values->count > MOST_ARGUMENTS) {
        if (values->count > 1)
            return false;
        sources.count = 0;
        g = extract_graph(m, values, is_graph_input, &sources); /* constants go into the text */
    }

    int status = run_program(
        m->context,
        plan_program(plain_interface(m->arena, g),
                     (ProgramSettings){&plain_target, "fold", "fold.h", .model_name = "constants"}),
        &sources, values, results);
    if (status)
        fail(m->context,
             "in a part of the model that reads only constants, %s\n"
             "help: check the constants that feed its indices and sizes",
             status_meaning((Status)status));
    return true;
}

void evaluate_constants(void *module, const Values *values, const Tensor **results)
{
    enum { MOST_AT_ONCE = 64 };
    int half = values->count / 2;

    if (values->count <= MOST_AT_ONCE && evaluate_together(module, values, results))
        return;
    evaluate_constants(module, &(Values){values->items, half, half}, results);
    evaluate_constants(module, &(Values){values->items + half, values->count - half, 0},
                       results + half);
}
