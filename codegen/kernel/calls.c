/* Turns a graph into kernels, and the statements that call them.
 *
 * Kernels are written from the last node to the first, so that a view is copied, or weights are
 * widened, only if a later kernel has asked for that. Their pointers tell the plan what is live at
 * each step. */
#include <string.h>

#include "base/file.h"
#include "program/emitter.h"

enum { MOST_COMMENT_LINES = 8 };

typedef struct {
    Kernel kernel;
    KernelChoice choice;
    Buffer **buffers; /* for each parameter */
    bool overwrites;
    Layers inner;         /* of its node's bodies */
    const char *base;     /* see Layer */
    int64_t weight_bytes; /* that the inner layers added */
} Invocation;

struct Caller {
    Emitter *emitter;
    Plan *plan;
    const char *const *input_names, *const *output_names;
    Invocation **calls; /* for each step; NULL where there is nothing to do */
};

static bool needs_kernel(Plan *plan, const Node *n)
{
    bool is_read = false;

    if (n->prim == PRIM_INPUT || n->prim == PRIM_CONSTANT)
        return false;
    for (int i = 0; i < n->out_count; i++)
        is_read |= most_elements(n->out[i]->shape) > 0 && is_needed(plan, n->out[i]);
    return is_read || has_effects(n);
}

static void drop_unmentioned_parameters(Kernel *k)
{
    int kept = 0;

    for (int i = 0; i < k->parameters.count; i++)
        if (mentions(text_string(&k->body), k->parameters.items[i].name))
            k->parameters.items[kept++] = k->parameters.items[i];
    k->parameters.count = kept;
}

/* An input can be overwritten only if no other pointer of the kernel's reads its buffer. */
static bool is_overwritable(const Invocation *call, int index)
{
    const Kernel *k = &call->kernel;

    for (int i = 0; i < k->parameters.count; i++)
        if (i != index && call->buffers[i] == call->buffers[index])
            return false;
    return k->parameters.items[index].may_be_overwritten &&
           call->buffers[index]->home == HOME_ARENA;
}

static void register_buffers(Plan *plan, Invocation *call)
{
    const Kernel *k = &call->kernel;

    call->buffers = NEW_ARRAY(k->arena, Buffer *, k->parameters.count);
    for (int i = 0; i < k->parameters.count; i++) {
        const KernelParameter *p = &k->parameters.items[i];
        if (p->kind == PARAMETER_CONSTANT)
            continue;
        call->buffers[i] = p->kind == PARAMETER_SCRATCH ? add_scratch(plan, p->bytes)
                                                        : place_of(plan, p->value).buffer;
        touch_buffer(plan, call->buffers[i], k->step, p->kind != PARAMETER_READ);
        if (p->kind == PARAMETER_READ)
            mark_needed(plan, p->value);
    }
    for (int i = 0; i < k->parameters.count; i++) {
        const KernelParameter *p = &k->parameters.items[i];
        const Value *output = k->node->out_count ? k->node->out[0] : NULL;
        if (p->kind != PARAMETER_READ || !output || !is_overwritable(call, i))
            continue;

        Place input = place_of(plan, p->value), target = place_of(plan, output);
        input.offset = dim_add(input.offset, p->offset);
        allow_overlap(plan, target, output->type, input, p->type, p->lead);
        call->overwrites |= target.buffer->home == HOME_ARENA;
    }
}

/* A writer emits its node's bodies as it goes, and their layers belong to this one. */
static void run_writer(Emitter *e, Invocation *call)
{
    Layers *layers = e->layers;
    const char *base = e->layer_base;
    int64_t earlier_weights = e->program->weight_bytes;

    e->layers = &call->inner;
    e->layer_base = call->base = call->kernel.node->bodies[0] ? numbered_name(e, "OX_BODY") : NULL;
    call->choice.row->write(&call->kernel);
    call->weight_bytes = e->program->weight_bytes - earlier_weights;
    e->layers = layers;
    e->layer_base = base;
}

static Invocation *write_kernel(Emitter *e, Plan *plan, const Node *n, int step)
{
    Context *context = e->module->context;
    Invocation *call = NEW(e->arena, Invocation);
    const Target *target = e->program->settings.target;
    const Origin *outer = context->origin;

    call->choice = n->prim == PRIM_CALL && n->routine->is_custom
                       ? (KernelChoice){.row = &custom_call_kernel}
                       : choose_kernel(target, n);
    call->kernel = (Kernel){.emitter = e,
                            .plan = plan,
                            .arena = e->arena,
                            .node = n,
                            .step = step,
                            .target = target,
                            .traits = call->choice.tuning ? call->choice.tuning->traits : NULL,
                            .options = context->options,
                            .body = {e->arena, .indent = 4},
                            .templater = {.context = context}};
    context->origin = n->origins.count ? n->origins.items[0] : NULL;
    run_writer(e, call);
    drop_unmentioned_parameters(&call->kernel);
    register_buffers(plan, call);
    context->origin = outer;
    return call;
}

/* As when a concat copies a part that is already in its result. */
static bool shares_written_buffer(const Invocation *call, int index)
{
    const KernelParameter *p = call->kernel.parameters.items;

    for (int i = 0; i < call->kernel.parameters.count; i++)
        if (i != index && call->buffers[i] == call->buffers[index] &&
            (p[i].kind == PARAMETER_WRITTEN || p[index].kind == PARAMETER_WRITTEN))
            return true;
    return false;
}

/* Such a buffer takes no room, so its address may be that of any other. */
static bool has_empty_buffer(const Invocation *call)
{
    for (int i = 0; i < call->kernel.parameters.count; i++) {
        const Buffer *buffer = call->buffers[i]; /* a kernel's own constant has none */
        if (buffer && buffer->home == HOME_ARENA && !buffer->bytes)
            return true;
    }
    return false;
}

/* A pointer is `restrict` unless the kernel may work in place, or two pointers may be equal. */
static const char *parameter_declaration(const Invocation *call, int index)
{
    const Kernel *k = &call->kernel;
    const KernelParameter *p = &k->parameters.items[index];
    bool is_read = p->kind == PARAMETER_READ || p->kind == PARAMETER_CONSTANT;
    bool is_in_place = call->overwrites && (p->may_be_overwritten || p->kind == PARAMETER_WRITTEN);
    bool may_alias = is_in_place || shares_written_buffer(call, index) || has_empty_buffer(call);

    return format(k->arena, "%s%s *%s%s", is_read ? "const " : "", c_type(p->type),
                  may_alias ? "" : "restrict ", p->name);
}

static const char *kernel_definition(const Invocation *call, const char *stem, bool can_fail)
{
    const Kernel *k = &call->kernel;
    const char **parameters = NEW_ARRAY(k->arena, const char *, k->parameters.count + 1);
    Text text = new_text(k->arena);
    int count = 0;

    if (mentions(k->body.data, "sizes"))
        parameters[count++] = "ox_sizes *restrict sizes";
    for (int i = 0; i < k->parameters.count; i++)
        parameters[count++] = parameter_declaration(call, i);
    if (!count)
        parameters[count++] = "void";

    /* The name is chosen later, so the list is laid out after one of its likely length. */
    const char *opening = format(k->arena, "OX_KERNEL %s %s_1(", can_fail ? "int" : "void", stem);
    write_list(&text, opening, parameters, count, ")");
    text_printf(&text, "{\n%s%s}\n", k->body.data, can_fail ? "    return 0;\n" : "");
    return text.data + strlen(opening) - 1;
}

Function *add_function(Emitter *e, const char *stem, const char *definition, bool can_fail)
{
    Function *function = table_get(&e->functions_by_text, definition);

    if (!function) {
        function = NEW(e->arena, Function);
        *function = (Function){numbered_name(e, stem), new_text(e->arena), definition, can_fail, 0};
        table_set(e->arena, &e->functions_by_text, definition, function);
        list_add(e->arena, &e->functions, function);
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

static void describe_layer(Function *function, const Node *n)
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

static const char *offset_pointer(const Emitter *e, const char *pointer, Dim offset)
{
    return dim_is(offset, 0)
               ? pointer
               : format(e->arena, "%s + %s", pointer, dim_code(e->arena, offset, e->symbol_code));
}

static const char *argument_code(const Caller *c, const Invocation *call, int index)
{
    Emitter *e = c->emitter;
    const KernelParameter *p = &call->kernel.parameters.items[index];
    const Buffer *buffer = call->buffers[index];
    const char *array_name = format(e->arena, "%s%d_%s", e->layer_base ? "inner" : "layer",
                                    e->layers->count + 1, p->name);

    if (p->kind == PARAMETER_CONSTANT)
        return offset_pointer(e, add_array(e, p->tensor, array_name, p->is_packed), p->offset);

    Dim offset = p->value ? dim_add(place_of(c->plan, p->value).offset, p->offset) : dim(0);
    if (buffer->home == HOME_CONSTANT)
        return offset_pointer(e, add_array(e, buffer->value->node->tensor, array_name, false),
                              offset);
    if (buffer->home != HOME_ARENA)
        return offset_pointer(
            e, (buffer->home == HOME_INPUT ? c->input_names : c->output_names)[buffer->index],
            offset);

    int64_t start = buffer->offset + (is_fixed(offset) ? type_bytes(p->type, offset.constant) : 0);
    const char *pointer =
        start ? format(e->arena, "(%s *)(memory + %" PRId64 ")", c_type(p->type), start)
              : format(e->arena, "(%s *)memory", c_type(p->type));
    return offset_pointer(e, pointer, is_fixed(offset) ? dim(0) : offset);
}

void write_call(Text *out, const Function *function, const char *const *arguments, int count)
{
    const char *opening =
        format(out->arena, "%s%s(", function->can_fail ? "if ((status = " : "", function->name);

    write_list(out, opening, arguments, count, function->can_fail ? ")))" : ");");
    if (function->can_fail)
        text_line(out, "    return status;");
}

/* OX_LAYER is where a profiler hooks in. */
static void write_layer_call(const Emitter *e, Text *out, const Function *function,
                             const char *const *arguments, int count)
{
    const char *opening = format(e->arena, "OX_LAYER(%s, %s%s(", next_layer_number(e),
                                 function->can_fail ? "status = " : "", function->name);

    write_list(out, opening, arguments, count, "));");
    if (function->can_fail) {
        text_line(out, "if (status)");
        text_line(out, "    return status;");
    }
}

bool call_kernel(const Caller *c, int step, Text *out)
{
    const Invocation *call = c->calls[step];

    if (!call || !call->kernel.body.length)
        return false;

    Emitter *e = c->emitter;
    const Kernel *k = &call->kernel;
    const Node *n = k->node;
    bool can_fail = mentions(k->body.data, "return");

    if (n->prim == PRIM_CHECK && !k->parameters.count) { /* too small for a function */
        text_add(out, k->body.data);
        return can_fail;
    }

    const char *stem = n->prim == PRIM_CALL ? path_name(n->routine->name) : call->choice.row->name;
    Function *function = add_function(e, stem, kernel_definition(call, stem, can_fail), can_fail);
    const char **arguments = NEW_ARRAY(e->arena, const char *, k->parameters.count + 1);
    int64_t earlier_weights = e->program->weight_bytes;
    int count = 0;
    if (mentions(k->body.data, "sizes"))
        arguments[count++] = "sizes";
    for (int i = 0; i < k->parameters.count; i++)
        arguments[count++] = argument_code(c, call, i);
    describe_layer(function, n);
    write_layer_call(e, out, function, arguments, count);
    add_layer(
        e,
        (Layer){n, function->name, call->choice.tuning != NULL, k->step, .base = call->base,
                .weight_bytes = call->weight_bytes + e->program->weight_bytes - earlier_weights},
        &call->inner);
    return can_fail;
}

const Caller *write_kernels(Emitter *e, Plan *plan, const char *const *input_names,
                            const char *const *output_names)
{
    const Graph *g = plan->graph;
    Caller *c = NEW(e->arena, Caller);

    *c = (Caller){e, plan, input_names, output_names,
                  NEW_ARRAY(e->arena, Invocation *, g->nodes.count)};
    for (int step = g->nodes.count - 1; step >= 0; step--)
        if (needs_kernel(plan, g->nodes.items[step]))
            c->calls[step] = write_kernel(e, plan, g->nodes.items[step], step);
    assign_offsets(plan, e->program->settings.target->alignment);
    verify_plan(plan);
    return c;
}

GraphCode emit_plan(Emitter *e, Plan *plan, const char *const *input_names,
                    const char *const *output_names)
{
    GraphCode code = {plan, .statements = {e->arena, .indent = 4}};
    const Caller *caller = write_kernels(e, plan, input_names, output_names);

    for (int step = 0; step < plan->graph->nodes.count; step++)
        code.can_fail |= call_kernel(caller, step, &code.statements);
    return code;
}

GraphCode emit_graph(Emitter *e, Graph *g, bool io_in_arena, const char *const *input_names,
                     const char *const *output_names)
{
    return emit_plan(e, new_plan(g, io_in_arena), input_names, output_names);
}

Footprint measure_kernel(const void *target, const Node *n)
{
    Module *m = n->graph->module;
    Program program = {.settings.target = target};
    Emitter e = {.module = m,
                 .arena = m->arena,
                 .program = &program,
                 .macro_prefix = "",
                 .helpers = new_text(m->arena)};
    const Invocation *call = write_kernel(&e, &(Plan){.graph = n->graph}, n, 0);
    Footprint footprint = {0};

    for (int i = 0; i < call->kernel.parameters.count; i++) {
        const KernelParameter *p = &call->kernel.parameters.items[i];
        footprint.scratch_bytes += p->bytes;
        if (p->kind == PARAMETER_READ && is_overwritable(call, i))
            list_add(m->arena, &footprint.overwrites, ((Overwrite){p->value, p->lead.bytes}));
    }
    return footprint;
}
