/* A guess at the size of the machine code, from the kernels' plans. The figures are fitted to small
 * models as gcc -O2 builds them for Cortex-M and RV32. */
#include "program/emitter.h"

enum { CALL_BYTES = 8, MEMCPY_BYTES = 1000, LIBM_BYTES = 1000, SOFT_FLOAT_BYTES = 3500 };

static bool calls_libm(const Node *n)
{
    for (int i = 0; n->expr && i < n->expr->count; i++)
        if (n->expr->items[i].op >= S_SQRT)
            return true;
    return (n->prim == PRIM_SOFTMAX || n->prim == PRIM_NORMALIZE) && is_float(n->in[0]->type);
}

/* Layers that agree in this mostly share one function. */
static const char *likeness(const KernelPlan *p)
{
    const Node *n = p->node;
    Text text = new_text(p->arena);

    text_printf(&text, "%s %" PRId64, p->name, p->code_bytes);
    for (int i = 0; i < n->in_count + n->out_count; i++) {
        const Value *v = i < n->in_count ? n->in[i] : n->out[i - n->in_count];
        text_add(&text, v ? type_text(p->arena, v->type, v->shape) : "");
    }
    return text.data;
}

int64_t estimate_code_bytes(const Program *program)
{
    int64_t bytes = MEMCPY_BYTES;
    bool has_libm = false;
    Table functions = {0};

    for (const Layer *l = program->layers.items; l < LIST_END(program->layers); l++) {
        const char *key = likeness(l->plan);
        bytes += CALL_BYTES * (int64_t)(1 + l->plan->parameters.count) +
                 (table_get(&functions, key) ? 0 : l->plan->code_bytes);
        table_set(l->plan->arena, &functions, key, l);
        has_libm |= calls_libm(l->node);
    }
    if (program->settings.target->isa->soft_float_cycles && has_layer_of(program, TYPE_FLOAT32))
        bytes += SOFT_FLOAT_BYTES;
    return round_up(bytes + (has_libm ? LIBM_BYTES : 0), 100);
}
