/* Branches, loops and checks. A body is a function of its own, whose arena is its node's scratch.
 */
#include "kernels/plain/control_flow.h"

void plan_bodies(KernelPlan *p)
{
    bool uses_arena = false;

    for (int b = 0; b < 2 && p->bodies[b]; b++) {
        p->can_fail |= p->bodies[b]->can_fail;
        p->reads_sizes |= p->bodies[b]->reads_sizes;
        uses_arena |= p->bodies[b]->uses_arena;
    }
    if (!uses_arena)
        return;
    plan_scratch(p, TYPE_UINT8, 0, "memory");
    find_parameter(p, "memory")->holds_bodies = true;
}

/* Of a branch's or a loop's operands from `first` on, those that a body reads. */
static void plan_captures(KernelPlan *p, int first)
{
    for (int i = first; i < p->node->in_count; i++) {
        bool is_read = false;
        for (int b = 0; b < 2 && p->bodies[b]; b++)
            is_read |= is_passed(p->bodies[b], p->node->bodies[b]->inputs.items[i - 1]);
        if (is_read)
            plan_input(p, p->node->in[i], format(p->arena, "x%d", i));
    }
}

static const char **numbered(Arena *arena, const char *stem, int first, int count)
{
    const char **names = NEW_ARRAY(arena, const char *, count);

    for (int i = 0; i < count; i++)
        names[i] = format(arena, "%s%d", stem, first + i);
    return names;
}

/* Defines a body's function, and calls it with these pointers for its ports. */
static void call_body(Kernel *k, int index, const char *stem, const char **inputs,
                      const char **outputs)
{
    const GraphPlan *body = k->plan->bodies[index];
    const Graph *g = k->node->bodies[index];
    Caller caller = {k->unit, body, numbered(k->arena, "x", 0, g->inputs.count),
                     numbered(k->arena, "y", 0, g->outputs.count)};
    Strings arguments = {0};
    Text parameters = new_text(k->arena);

    if (body->reads_sizes) {
        text_add(&parameters, "ox_sizes *sizes");
        list_add(k->arena, &arguments, "sizes");
    }
    if (body->uses_arena) {
        text_join(&parameters, ", ", "unsigned char *memory");
        list_add(k->arena, &arguments, "memory");
    }
    for (int i = 0; i < g->inputs.count + g->outputs.count; i++) {
        int output = i - g->inputs.count;
        const Value *port = output < 0 ? g->inputs.items[i] : g->outputs.items[output];
        if (!is_passed(body, port))
            continue;
        text_join(&parameters, ", ",
                  format(k->arena, "%s%s *%s", output < 0 ? "const " : "", c_type(port->type),
                         output < 0 ? caller.inputs[i] : caller.outputs[output]));
        list_add(k->arena, &arguments, output < 0 ? inputs[i] : outputs[output]);
    }

    const char *definition =
        format(k->arena, "(%s)\n{\n%s%s%s}\n", parameters.length ? parameters.data : "void",
               body->calls_failing ? "    int status;\n\n" : "", graph_statements(&caller),
               body->can_fail ? "    return 0;\n" : "    OX_LONG_END;\n");
    const char *name =
        add_function(k->unit, stem, definition, body->can_fail ? "int" : "OX_LONG_RESULT")->name;
    write_list(&k->body,
               format(k->arena, "%s%s(", body->can_fail ? "int status = " : "OX_LONG_CALL(", name),
               &arguments, body->can_fail ? ");" : "));");
    if (body->can_fail) {
        text_line(&k->body, "if (status)");
        text_line(&k->body, "    return status;");
    }
}

/* An output that no body writes has no elements. */
static bool is_written(const KernelPlan *p, int output)
{
    return is_passed(p->bodies[0], p->node->bodies[0]->outputs.items[output]) ||
           (p->bodies[1] && is_passed(p->bodies[1], p->node->bodies[1]->outputs.items[output]));
}

static bool plan_if(KernelPlan *p)
{
    plan_input(p, p->node->in[0], "condition");
    plan_captures(p, 1);
    for (int i = 0; i < p->node->out_count; i++)
        if (is_written(p, i))
            plan_output(p, i, format(p->arena, "y%d", i));
    plan_bodies(p);
    return true;
}

static void write_if(Kernel *k)
{
    const char **inputs = numbered(k->arena, "x", 1, k->node->in_count - 1);
    const char **outputs = numbered(k->arena, "y", 0, k->node->out_count);

    text_open(&k->body, "if (*condition)");
    call_body(k, 0, "then_branch", inputs, outputs);
    text_else(&k->body);
    call_body(k, 1, "else_branch", inputs, outputs);
    text_close(&k->body);
}

static const char *byte_count(const Kernel *k, const Value *v)
{
    return size_code(k,
                     dim_ceil_div(dim_times(element_count(v->shape), type_bits(v->type)), dim(8)));
}

/* The body reads a carried value from `now`, and writes the next to the other half of `pair`. */
static int64_t half_count(const Value *carried)
{
    enum { ALIGNING_COUNT = 16 }; /* so the second half starts on a byte, whatever the type */

    return round_up(most_elements(carried->shape), ALIGNING_COUNT);
}

static bool plan_loop(KernelPlan *p)
{
    const Node *n = p->node;
    const Looping *loop = n->loop;

    plan_input(p, n->in[LOOP_LIMIT], "limit");
    plan_input(p, n->in[LOOP_CONDITION], "condition");
    plan_bodies(p);
    for (int i = 0; i < n->out_count; i++) {
        if (i < loop->carried_count || is_written(p, 1 + i))
            plan_output(p, i, format(p->arena, "y%d", i));
        if (i >= loop->carried_count)
            continue;
        plan_input(p, n->in[LOOP_CARRIED + i], format(p->arena, "start%d", i));
        plan_scratch(p, n->out[i]->type, 2 * half_count(n->out[i]), format(p->arena, "pair%d", i));
    }
    plan_captures(p, LOOP_CARRIED + loop->carried_count);
    p->can_fail |= loop->most_steps > 0;
    p->reads_sizes |= !is_fixed(loop->iteration) || loop->sets_rows || loop->sizes.count;
    return true;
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
        text_line(&k->body, "    return %s;", status_macro(k->unit, STATUS_NO_CAPACITY));
    }
    if (!is_fixed(loop->iteration))
        text_line(&k->body, "%s = (int32_t)step;", size_code(k, loop->iteration));
}

static void write_loop(Kernel *k)
{
    const Node *n = k->node;
    int carried = n->loop->carried_count;
    const char **inputs = numbered(k->arena, "x", 1, n->in_count - 1),
               **outputs = numbered(k->arena, "y", -1, n->out_count + 1);

    inputs[0] = "&step";
    outputs[0] = "&goes_on";
    for (int i = 0; i < carried; i++) {
        const Value *v = n->out[i];
        text_line(&k->body, "const %s *now%d = start%d;", c_type(v->type), i, i);
        inputs[1 + i] = format(k->arena, "now%d", i);
        outputs[1 + i] =
            format(k->arena, "pair%d + step %% 2 * %" PRId64, i,
                   is_packed(v->type) ? type_bytes(v->type, half_count(v)) : half_count(v));
    }
    for (int i = carried; i < n->out_count; i++)
        outputs[1 + i] = format(k->arena, "y%d + step * %s", i,
                                size_code(k, element_count(remove_dim(n->out[i]->shape, 0))));
    open_iteration(k);
    call_body(k, 0, "loop_body", inputs, outputs);
    for (int i = 0; i < carried; i++)
        text_line(&k->body, "now%d = %s;", i, outputs[1 + i]);
    update_sizes(k, false);
    text_close(&k->body);
    if (n->loop->sets_rows)
        text_line(&k->body, "%s = (int32_t)step;", size_code(k, n->loop->rows));
    for (int i = 0; i < carried; i++)
        text_line(&k->body, "memcpy(y%d, now%d, (size_t)%s);", i, i, byte_count(k, n->out[i]));
}

/* For a check, or a size that is read from a tensor. */
static bool plan_requirement(KernelPlan *p)
{
    const Node *n = p->node;

    if (n->prim == PRIM_SIZE)
        plan_input(p, n->in[0], "x");
    else if (n->in_count)
        plan_strided(p, n->in[0], "holds");
    p->is_inline = !n->in_count;
    p->reads_sizes |= !is_fixed(n->requirement.size);
    p->can_fail = true;
    return true;
}

static void write_check(Kernel *k)
{
    const Node *n = k->node;
    const char *failure =
        format(k->arena, "    return %s; /* %s */", status_macro(k->unit, n->requirement.status),
               comment_text(k->arena, n->requirement.meaning));
    Loops loops = {0};

    if (n->in_count) {
        Operand holds = kernel_operand(k, "holds");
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

static void write_size(Kernel *k)
{
    const Requirement *r = &k->node->requirement;

    text_line(&k->body, "if (*x < %" PRId64 " || *x > %" PRId64 ")", dim_low(r->size),
              dim_high(r->size));
    text_line(&k->body, "    return %s;", status_macro(k->unit, r->status));
    text_line(&k->body, "%s = (int32_t)*x;", size_code(k, r->size));
}

const KernelRow control_kernels[] = {
    {"branch", PRIM_IF, plan_if, write_if},
    {"loop", PRIM_LOOP, plan_loop, write_loop},
    {"check", PRIM_CHECK, plan_requirement, write_check},
    {"read_size", PRIM_SIZE, plan_requirement, write_size},
    {0},
};
