#include "kernel/writer.h"

#include <stdlib.h>
#include <string.h>

#include "base/embedded.h"
#include "kernel/vector/vector.h"

Operand kernel_operand(const Kernel *k, const char *name)
{
    return find_parameter(k->plan, name)->operand;
}

Operand *kernel_operands(const Kernel *k)
{
    Operand *operands = NEW_ARRAY(k->arena, Operand, k->plan->parameters.count);

    for (int i = 0; i < k->plan->parameters.count; i++)
        operands[i] = k->plan->parameters.items[i].operand;
    return operands;
}

void kernel_int(Kernel *k, const char *name, int64_t number)
{
    set_int_variable(&k->templater, name, number);
}

void kernel_size(Kernel *k, const char *name, Dim size)
{
    kernel_text(k, name, size_code(k, size));
}

void kernel_text(Kernel *k, const char *name, const char *code)
{
    set_text_variable(&k->templater, name, code);
}

void kernel_callback(Kernel *k, const char *name, TemplateCallback callback, void *data)
{
    set_callback(&k->templater, name, callback, data);
}

void name_c_variables(Kernel *k, const char *names)
{
    while (*names) {
        size_t length = strcspn(names, " ");
        const char *name = copy_string(k->arena, names, length);
        kernel_text(k, name, name);
        names += length + (names[length] == ' ');
    }
}

void kernel_axis_sizes(Kernel *k, Shape shape, int axis)
{
    kernel_size(k, "outer", element_count(sub_shape(shape, 0, axis)));
    kernel_size(k, "length", shape.dims[axis]);
    kernel_size(k, "inner", element_count(sub_shape(shape, axis + 1, shape.rank)));
}

void kernel_render_into(Kernel *k, const char *path, Text *out)
{
    const char *source = embedded_text(format(k->arena, "codegen/%s", path));

    ASSERT(k->unit->context, source != NULL);
    render_template(&k->templater, path, source, out);
}

void kernel_render(Kernel *k, const char *path)
{
    kernel_render_into(k, path, &k->body);
}

const char *kernel_helper(Kernel *k, const char *stem, const char *path)
{
    Unit *u = k->unit;
    Text nameless = new_text(k->arena), named = new_text(k->arena);
    int temporaries = k->temporaries;

    kernel_text(k, "name", stem);
    k->temporaries = 0;
    kernel_render_into(k, path, &nameless);

    const char *name = table_get(&u->helpers_by_text, nameless.data);
    if (!name) {
        name = numbered_name(u, stem);
        table_set(k->arena, &u->helpers_by_text, nameless.data, name);
        kernel_text(k, "name", name);
        k->temporaries = 0;
        kernel_render_into(k, path, &named);
        text_printf(&u->helpers, "%s\n", named.data);
    }
    k->temporaries = temporaries;
    return name;
}

const char *size_code(const Kernel *k, Dim size)
{
    ASSERT(k->unit->context, is_fixed(size) || k->plan->reads_sizes);
    return dim_code(k->arena, size, k->unit->symbol_code);
}

const char *element(const Kernel *k, const Operand *operand, const char *index)
{
    if (!is_packed(operand->type))
        return format(k->arena, "%s[%s]", operand->name, index);
    return format(k->arena, "ox_get_packed%s(%s, %s, %d)",
                  is_signed(operand->type) ? "_signed" : "", operand->name, index,
                  type_bits(operand->type));
}

void store_element(const Kernel *k, Text *out, const Operand *operand, const char *index,
                   const char *value)
{
    if (is_packed(operand->type))
        text_line(out, "ox_set_packed(%s, %s, %d, %s);", operand->name, index,
                  type_bits(operand->type), value);
    else
        text_line(out, "%s = %s;", element(k, operand, index), value);
}

void write_parallel(const Kernel *k, Text *out, const char *loops)
{
    if (k->plan->threads > 1 && !k->plan->has_shares)
        text_line(out, "OX_PARALLEL(%d, %s)", k->plan->threads, loops);
}

/* A thread of OpenMP's can't return. */
void write_poll(const Kernel *k, Text *out, int64_t outputs)
{
    if (!k->plan->is_long || k->plan->threads > 1)
        return;

    int64_t macs = ceil_div(node_macs(k->node), most_elements(k->node->out[0]->shape));
    text_line(out, "OX_POLL(%" PRId64 ");",
              min64(macs * min64(outputs, INT32_MAX), MOST_MACS_BETWEEN_POLLS));
}

static void call_store(void *k, Text *out, const char *const *arguments)
{
    store_result(k, out, arguments[0], arguments[1], arguments[2]);
}

/* A template says "all lanes" with no count, or with one that equals ${lanes}. */
static void call_store_vector(void *kernel, Text *out, const char *const *arguments)
{
    Kernel *k = kernel;
    bool is_whole =
        !arguments[2] || !arguments[3] || streq(arguments[3], size_code(k, dim(k->isa->lanes)));

    store_vector_result(k, out, arguments[0], arguments[1], arguments[2],
                        is_whole ? NULL : arguments[3]);
}

static void call_parallel(void *k, Text *out, const char *const *arguments)
{
    write_parallel(k, out, arguments[0]);
}

static void call_poll(void *k, Text *out, const char *const *arguments)
{
    int64_t outputs;

    write_poll(k, out, read_integer(arguments[0], &outputs) ? outputs : INT32_MAX);
}

static void call_include(void *k, Text *out, const char *const *arguments)
{
    kernel_render_into(k, arguments[0], out);
}

static void call_unroll(void *kernel, Text *out, const char *const *arguments)
{
    unroll_loop(&((Kernel *)kernel)->templater, out, arguments[0], strtoll(arguments[1], NULL, 10));
}

static void call_assembly(void *k, Text *out, const char *const *arguments)
{
    write_assembly(k, out, arguments[0]);
}

const char *kernel_body(Unit *u, const KernelPlan *plan)
{
    static const char *const statuses[] = {"STATUS_OK", "STATUS_BAD_DIMENSION", "STATUS_BAD_INDEX",
                                           "STATUS_NO_CAPACITY", "STATUS_BAD_VALUE"};
    Kernel k = {plan,
                u,
                u->arena,
                plan->node,
                plan->isa,
                .body = {u->arena, .indent = 4},
                .templater = {u->context, .unrolls = plan->goal != GOAL_FLASH}};

    for (int i = 0; i < plan->parameters.count; i++) {
        const Operand *operand = &plan->parameters.items[i].operand;
        kernel_text(&k, format(k.arena, "%s_type", operand->name), c_type(operand->type));
    }
    for (int status = 0; plan->can_fail && status < COUNT_OF(statuses); status++)
        kernel_text(&k, statuses[status], status_macro(u, (Status)status));
    if (k.node->out_count)
        kernel_text(&k, "T", c_type(result_type(k.node)));
    kernel_int(&k, "lanes", k.isa->lanes);
    kernel_callback(&k, "store", call_store, &k);
    kernel_callback(&k, "store_vector", call_store_vector, &k);
    kernel_callback(&k, "parallel", call_parallel, &k);
    kernel_callback(&k, "poll", call_poll, &k);
    kernel_callback(&k, "include", call_include, &k);
    kernel_callback(&k, "unroll", call_unroll, &k);
    kernel_callback(&k, "assembly", call_assembly, &k);
    plan->row->write(&k);
    return text_string(&k.body);
}
