/* Branches, loops, checks and library calls. A body is a function of its own, whose arena is its
 * node's scratch. */
#include "kernels/plain/rows.h"
#include "program/emitter.h"

typedef struct {
    const Function *function;
    bool *is_read; /* for each input: whether the function takes it */
    bool uses_sizes, uses_memory;
    int64_t arena_bytes;
} BodyCode;

static const char **port_names(Arena *arena, const char *stem, int count)
{
    const char **names = NEW_ARRAY(arena, const char *, count);

    for (int i = 0; i < count; i++)
        names[i] = format(arena, "%s%d", stem, i);
    return names;
}

static BodyCode emit_body(Kernel *k, Graph *g, const char *stem)
{
    const char **inputs = port_names(k->arena, "x", g->inputs.count);
    const char **outputs = port_names(k->arena, "y", g->outputs.count);
    GraphCode code = emit_graph(k->emitter, g, false, inputs, outputs);
    const char *statements = text_string(&code.statements);
    BodyCode body = {.is_read = NEW_ARRAY(k->arena, bool, g->inputs.count),
                     .uses_sizes = mentions(statements, "sizes"),
                     .uses_memory = mentions(statements, "memory"),
                     .arena_bytes = code.plan->arena_bytes};
    Text parameters = new_text(k->arena), unused = new_text(k->arena);

    if (body.uses_sizes)
        text_join(&parameters, ", ", "ox_sizes *sizes");
    if (body.uses_memory)
        text_join(&parameters, ", ", "unsigned char *memory");
    for (int i = 0; i < g->inputs.count; i++)
        if ((body.is_read[i] = mentions(statements, inputs[i])))
            text_join(&parameters, ", ",
                      format(k->arena, "const %s *x%d", c_type(g->inputs.items[i]->type), i));
    for (int i = 0; i < g->outputs.count; i++) {
        text_join(&parameters, ", ",
                  format(k->arena, "%s *y%d", c_type(g->outputs.items[i]->type), i));
        if (!mentions(statements, outputs[i]))
            text_printf(&unused, "    (void)y%d;\n", i);
    }
    body.function = add_function(
        k->emitter, stem,
        format(k->arena, "(%s)\n{\n%s%s%s%s}\n", parameters.length ? parameters.data : "void",
               mentions(statements, "status") ? "    int status;\n\n" : "", text_string(&unused),
               statements, code.can_fail ? "    return 0;\n" : ""),
        code.can_fail);
    return body;
}

typedef LIST(const char *) Names;

static void call_body(Kernel *k, const BodyCode *body, const Names *inputs, const Names *outputs)
{
    Names arguments = {0};

    if (body->uses_sizes)
        list_add(k->arena, &arguments, "sizes");
    if (body->uses_memory)
        list_add(k->arena, &arguments, "memory");
    for (int i = 0; i < inputs->count; i++)
        if (body->is_read[i])
            list_add(k->arena, &arguments, inputs->items[i]);
    for (int i = 0; i < outputs->count; i++)
        list_add(k->arena, &arguments, outputs->items[i]);
    write_call(&k->body, body->function, arguments.items, arguments.count);
}

static void declare_status(Kernel *k, bool is_needed)
{
    if (is_needed)
        text_line(&k->body, "int status;");
}

static void add_inputs(Kernel *k, int first, Names *names)
{
    for (int i = first; i < k->node->in_count; i++) {
        Operand x = kernel_input(k, k->node->in[i], format(k->arena, "x%d", i));
        list_add(k->arena, names, x.name);
    }
}

void write_if(Kernel *k)
{
    const Node *n = k->node;
    BodyCode then = emit_body(k, n->bodies[0], "then_branch"),
             otherwise = emit_body(k, n->bodies[1], "else_branch");
    Names inputs = {0}, outputs = {0};

    kernel_input(k, n->in[0], "condition");
    add_inputs(k, 1, &inputs);
    for (int i = 0; i < n->out_count; i++)
        list_add(k->arena, &outputs, kernel_output(k, i, format(k->arena, "y%d", i)).name);
    kernel_scratch(k, TYPE_UINT8, max64(then.arena_bytes, otherwise.arena_bytes), "memory");
    declare_status(k, then.function->can_fail || otherwise.function->can_fail);
    text_open(&k->body, "if (*condition)");
    call_body(k, &then, &inputs, &outputs);
    k->body.indent -= 4;
    text_open(&k->body, "} else");
    call_body(k, &otherwise, &inputs, &outputs);
    text_close(&k->body);
}

static const char *byte_count(const Kernel *k, const Value *v)
{
    return size_code(k,
                     dim_ceil_div(dim_times(element_count(v->shape), type_bits(v->type)), dim(8)));
}

/* The body reads a carried value from `now`, and writes the next to the other half of `pair`. */
static void declare_carried(Kernel *k, int i, Names *inputs, Names *outputs)
{
    enum { ALIGNING_COUNT = 16 }; /* so the second half starts on a byte, whatever the type */
    const Value *v = k->node->out[i];
    int64_t count = round_up(most_elements(v->shape), ALIGNING_COUNT);
    const char *half = format(k->arena, "pair%d + step %% 2 * %" PRId64, i,
                              is_packed(v->type) ? type_bytes(v->type, count) : count);

    kernel_input(k, k->node->in[LOOP_CARRIED + i], format(k->arena, "start%d", i));
    kernel_scratch(k, v->type, 2 * count, format(k->arena, "pair%d", i));
    text_line(&k->body, "const %s *now%d = start%d;", c_type(v->type), i, i);
    list_add(k->arena, inputs, format(k->arena, "now%d", i));
    list_add(k->arena, outputs, half);
}

static void update_sizes(Kernel *k, bool is_initial)
{
    const Looping *loop = k->node->loop;

    /* Each may depend on the others' old values. */
    for (int i = 0; i < loop->sizes.count && !is_initial; i++) {
        CarriedSize size = loop->sizes.items[i];
        text_line(&k->body, "int64_t size%d = %s;", i, size_code(k, size.next));
    }
    for (int i = 0; i < loop->sizes.count; i++) {
        CarriedSize size = loop->sizes.items[i];
        text_line(&k->body, "%s = (int32_t)%s;", size_code(k, size.symbol),
                  is_initial ? size_code(k, size.initial) : format(k->arena, "size%d", i));
    }
}

static void open_iteration(Kernel *k)
{
    const Looping *loop = k->node->loop;

    text_line(&k->body, "uint8_t goes_on = *condition;");
    text_line(&k->body, "int64_t step = 0;");
    update_sizes(k, true);
    text_open(&k->body, "for (; goes_on && step < *limit; step++)");
    if (loop->most_steps) {
        text_line(&k->body, "if (step == %" PRId64 ")", loop->most_steps);
        text_line(&k->body, "    return %s;", status_code(k, STATUS_NO_CAPACITY));
    }
    if (!is_fixed(loop->iteration))
        text_line(&k->body, "%s = (int32_t)step;", size_code(k, loop->iteration));
}

void write_loop(Kernel *k)
{
    const Node *n = k->node;
    int carried = n->loop->carried_count;
    BodyCode body = emit_body(k, n->bodies[0], "loop_body");
    Names inputs = {0}, outputs = {0};

    kernel_input(k, n->in[LOOP_LIMIT], "limit");
    kernel_input(k, n->in[LOOP_CONDITION], "condition");
    kernel_scratch(k, TYPE_UINT8, body.arena_bytes, "memory");
    declare_status(k, body.function->can_fail);
    list_add(k->arena, &inputs, "&step");
    list_add(k->arena, &outputs, "&goes_on");
    for (int i = 0; i < n->out_count; i++) {
        const char *y = kernel_output(k, i, format(k->arena, "y%d", i)).name;
        if (i < carried)
            declare_carried(k, i, &inputs, &outputs);
        else
            list_add(k->arena, &outputs,
                     format(k->arena, "%s + step * %s", y,
                            size_code(k, element_count(remove_dim(n->out[i]->shape, 0)))));
    }
    add_inputs(k, LOOP_CARRIED + carried, &inputs);

    open_iteration(k);
    call_body(k, &body, &inputs, &outputs);
    for (int i = 0; i < carried; i++)
        text_line(&k->body, "now%d = %s;", i, outputs.items[1 + i]);
    update_sizes(k, false);
    text_close(&k->body);
    if (n->loop->sets_rows)
        text_line(&k->body, "%s = (int32_t)step;", size_code(k, n->loop->rows));
    for (int i = 0; i < carried; i++)
        text_line(&k->body, "memcpy(y%d, now%d, (size_t)%s);", i, i, byte_count(k, n->out[i]));
}

void write_check(Kernel *k)
{
    const Node *n = k->node;
    const char *failure =
        format(k->arena, "    return %s; /* %s */", status_code(k, n->requirement.status),
               comment_text(k->arena, n->requirement.meaning));
    Loops loops = {0};

    if (n->in_count) {
        Operand holds = kernel_strided(k, n->in[0], "holds");
        Shape shape = n->in[0]->shape;
        merge_axes(&shape, &holds, 1);
        loops = open_loops(k, shape, "i");
        text_line(&k->body, "if (!%s)", element(k, &holds, index_code(k, &loops, &holds.access)));
    } else {
        text_line(&k->body, "if (%s < 0)", size_code(k, n->requirement.size));
    }
    text_line(&k->body, "%s", failure);
    close_loops(k, &loops);
}

void write_size(Kernel *k)
{
    const Requirement *r = &k->node->requirement;

    kernel_input(k, k->node->in[0], "x");
    text_line(&k->body, "if (*x < %" PRId64 " || *x > %" PRId64 ")", dim_low(r->size),
              dim_high(r->size));
    text_line(&k->body, "    return %s;", status_code(k, r->status));
    text_line(&k->body, "%s = (int32_t)*x;", size_code(k, r->size));
}
