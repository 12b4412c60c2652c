#include "kernel/calls.h"

#include <string.h>

enum { MOST_COMMENT_LINES = 8 };

/* An empty buffer takes no room, so its address may be that of any other. A concat may copy a part
 * from within its own result. */
static bool may_alias(const KernelPlan *p, const Parameter *a)
{
    for (const Parameter *b = p->parameters.items; b < LIST_END(p->parameters); b++) {
        bool is_written = a->kind == PARAMETER_WRITTEN || b->kind == PARAMETER_WRITTEN;
        if (b->buffer && ((b->buffer->home == HOME_ARENA && !b->buffer->bytes) ||
                          (b != a && b->buffer == a->buffer && is_written)))
            return true;
    }
    return p->overwrites && (a->may_be_overwritten || a->kind == PARAMETER_WRITTEN);
}

static const char *result_of(const KernelPlan *p)
{
    return p->can_fail ? "int" : p->is_long ? "OX_LONG_RESULT" : "void";
}

static const char *kernel_definition(const KernelPlan *p, const char *body)
{
    Strings parameters = {0};
    Text text = new_text(p->arena);

    if (p->reads_sizes)
        list_add(p->arena, &parameters, "ox_sizes *restrict sizes");
    for (const Parameter *a = p->parameters.items; a < LIST_END(p->parameters); a++) {
        bool is_read = a->kind == PARAMETER_READ || a->kind == PARAMETER_CONSTANT;
        list_add(p->arena, &parameters,
                 format(p->arena, "%s%s *%s%s", is_read ? "const " : "", c_type(a->operand.type),
                        may_alias(p, a) ? "" : "restrict ", a->operand.name));
    }

    /* The name is chosen later, so the list is laid out after one of its likely length. */
    const char *opening = format(p->arena, "OX_KERNEL %s %s_1(", result_of(p), p->name);
    write_list(&text, opening, &parameters, parameters.count ? ")" : "void)");
    text_printf(&text, "{\n%s%s%s%s}\n",
                p->reads_sizes && !mentions(body, "sizes") ? "    (void)sizes;\n" : "",
                p->is_long ? "    OX_LONG_START;\n" : "", body,
                p->can_fail  ? "    return 0;\n"
                : p->is_long ? "    OX_LONG_END;\n"
                             : "");
    return text.data + strlen(opening) - 1;
}

CFunction *add_function(Unit *u, const char *stem, const char *definition, const char *result)
{
    CFunction *function = table_get(&u->functions_by_text, definition);

    if (!function) {
        function = NEW(u->arena, CFunction);
        *function = (CFunction){numbered_name(u, stem), new_text(u->arena), definition, result, 0};
        table_set(u->arena, &u->functions_by_text, definition, function);
        list_add(u->arena, &u->functions, function);
    }
    return function;
}

static const char *layer_origins(Arena *arena, const Node *n)
{
    Text text = new_text(arena);

    for (int i = 0; i < n->origins.count; i++) {
        const Origin *origin = n->origins.items[i];
        const char *name =
            *origin->name ? quoted(arena, origin->name) : format(arena, "#%d", origin->index);
        text_join(&text, " + ", format(arena, "%s %s", origin->op_type, name));
    }
    return text.length ? comment_text(arena, text.data) : "A copy";
}

static void describe_layer(CFunction *function, const Node *n)
{
    Text *comment = &function->comment;
    Arena *arena = comment->arena;

    if (!function->calls && n->in_count && n->in[0] && n->out_count)
        text_add(comment,
                 comment_text(arena, format(arena, "%s -> %s",
                                            type_text(arena, n->in[0]->type, n->in[0]->shape),
                                            type_text(arena, n->out[0]->type, n->out[0]->shape))));
    if (function->calls <= MOST_COMMENT_LINES)
        text_join(comment, "\n * ",
                  function->calls < MOST_COMMENT_LINES ? layer_origins(arena, n) : "and more");
    function->calls++;
}

const char *arena_address(const MemoryPlan *plan, const char *stem, const Buffer *buffer,
                          int64_t start)
{
    const Bank *bank = bank_at(plan, buffer->offset);
    int64_t offset = buffer->offset - bank->start + start;

    return format(plan->graph->module->arena, offset ? "%s%s + %" PRId64 : "%s%s", stem,
                  bank->suffix, offset);
}

static const char *argument_code(const Caller *c, const Parameter *a)
{
    const Unit *u = c->unit;
    const Buffer *buffer = a->buffer;
    const char *pointer = a->array;
    Dim offset = buffer && a->value ? dim_add(place_of(c->plan->memory, a->value).offset, a->offset)
                                    : a->offset;

    ASSERT(u->context, pointer || buffer);
    if (!pointer && buffer->home != HOME_ARENA) {
        pointer = (buffer->home == HOME_INPUT ? c->inputs : c->outputs)[buffer->index];
    } else if (!pointer) {
        int64_t start = is_fixed(offset) ? type_bytes(a->operand.type, offset.constant) : 0;
        const char *address = arena_address(c->plan->memory, "memory", buffer, start);
        pointer = format(u->arena, strchr(address, '+') ? "(%s *)(void *)(%s)" : "(%s *)(void *)%s",
                         c_type(a->operand.type), address);
        offset = is_fixed(offset) ? dim(0) : offset;
    }
    return dim_is(offset, 0)
               ? pointer
               : format(u->arena, "%s + %s", pointer, dim_code(u->arena, offset, u->symbol_code));
}

/* OX_LAYER is where a profiler and a watchdog hook in. */
void call_kernel(const Caller *c, int step, Text *out)
{
    const KernelPlan *p = c->plan->kernels[step];
    Unit *u = c->unit;
    Strings arguments = {0};

    if (!p)
        return;

    const Origin *outer = u->context->origin;
    u->context->origin = p->node->origins.count ? p->node->origins.items[0] : NULL;

    const char *body = kernel_body(u, p);
    u->context->origin = outer;
    if (p->is_inline) {
        text_add(out, body);
        return;
    }

    CFunction *function = add_function(u, p->name, kernel_definition(p, body), result_of(p));
    describe_layer(function, p->node);
    if (p->reads_sizes)
        list_add(u->arena, &arguments, "sizes");
    for (int i = 0; i < p->parameters.count; i++)
        list_add(u->arena, &arguments, argument_code(c, &p->parameters.items[i]));
    write_list(out,
               format(u->arena, "OX_%sLAYER(%d, %s%s(", p->is_long && !p->can_fail ? "LONG_" : "",
                      p->layer, p->can_fail ? "status = " : "", function->name),
               &arguments, "));");
    if (p->can_fail) {
        text_line(out, "if (status)");
        text_line(out, "    return status;");
    }
}

const char *graph_statements(const Caller *c)
{
    Text statements = {c->unit->arena, .indent = 4};

    for (int step = 0; step < c->plan->memory->graph->nodes.count; step++)
        call_kernel(c, step, &statements);
    return text_string(&statements);
}

bool is_passed(const GraphPlan *plan, const Value *port)
{
    return place_of(plan->memory, port).buffer->is_passed;
}
