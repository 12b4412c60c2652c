/* A kernel's parameters and template variables. */
#include <math.h>
#include <string.h>

#include "base/embedded.h"
#include "program/emitter.h"

static void add_parameter(Kernel *k, KernelParameter parameter)
{
    for (int i = 0; i < k->parameters.count; i++)
        if (parameter.kind == PARAMETER_WRITTEN &&
            streq(k->parameters.items[i].name, parameter.name))
            return; /* a window and an epilogue may each declare the output */
    if (is_string(parameter.type))
        k->emitter->string_type = parameter.type;
    list_add(k->arena, &k->parameters, parameter);
    kernel_text(k, format(k->arena, "%s_type", parameter.name), c_type(parameter.type));
}

/* A view of a constant is laid out now, unless that would repeat its elements many times. */
static bool is_stored_as_array(const Value *v)
{
    enum { MOST_REPEATED_BYTES = 4096 };

    return is_constant(v) &&
           (stored_elements(v) == most_elements(v->shape) || most_bytes(v) <= MOST_REPEATED_BYTES);
}

static void add_reader(Kernel *k, const Value *v, Dim offset, const char *name)
{
    KernelParameter parameter = {PARAMETER_READ, name, v->type, v, .offset = offset};

    if (is_stored_as_array(v)) {
        parameter.kind = PARAMETER_CONSTANT;
        parameter.tensor = known_tensor(v);
    }
    add_parameter(k, parameter);
}

Operand kernel_input(Kernel *k, const Value *v, const char *name)
{
    add_reader(k, v, dim(0), name);
    return (Operand){name, v->type, dense_access(v->shape)};
}

Operand kernel_strided(Kernel *k, const Value *v, const char *name)
{
    const Node *view = produced_by(v, PRIM_VIEW);

    if (!view)
        return kernel_input(k, v, name);

    /* The offset goes into the pointer, so kernels can be shared, unless it may split a byte. */
    Operand operand = {name, v->type, *view->access};
    add_reader(k, view->in[0], is_packed(v->type) ? dim(0) : operand.access.offset, name);
    if (!is_packed(v->type))
        operand.access.offset = dim(0);
    return operand;
}

Operand kernel_output(Kernel *k, int index, const char *name)
{
    const Value *v = k->node->out[index];

    add_parameter(k, (KernelParameter){PARAMETER_WRITTEN, name, v->type, .value = v});
    return (Operand){name, v->type, dense_access(v->shape)};
}

void kernel_constant(Kernel *k, const Tensor *t, const char *name)
{
    add_parameter(
        k, (KernelParameter){PARAMETER_CONSTANT, name, t->type, .tensor = t, .is_packed = true});
}

void kernel_scratch(Kernel *k, ElemType type, int64_t count, const char *name)
{
    require_storable(k->node->graph->module, type, SHAPE(dim(count)));
    add_parameter(
        k, (KernelParameter){PARAMETER_SCRATCH, name, type, .bytes = type_bytes(type, count)});
}

static void set_lead(Kernel *k, const char *name, Lead lead)
{
    for (int i = 0; i < k->parameters.count; i++) {
        KernelParameter *parameter = &k->parameters.items[i];
        if (parameter->kind == PARAMETER_READ && streq(parameter->name, name)) {
            parameter->may_be_overwritten = true;
            parameter->lead = lead;
        }
    }
}

void kernel_may_overwrite(Kernel *k, const char *name, int64_t lead)
{
    set_lead(k, name, (Lead){.bytes = lead});
}

void kernel_may_replace(Kernel *k, const char *name)
{
    set_lead(k, name, (Lead){.is_exact = true});
}

void kernel_int(Kernel *k, const char *name, int64_t number)
{
    set_int_variable(&k->templater, name, number);
}

void kernel_size(Kernel *k, const char *name, Dim size)
{
    if (is_fixed(size))
        kernel_int(k, name, size.constant);
    else
        kernel_text(k, name, size_code(k, size));
}

void kernel_text(Kernel *k, const char *name, const char *text)
{
    set_text_variable(&k->templater, name, text);
}

void kernel_callback(Kernel *k, const char *name, TemplateCallback callback, void *data)
{
    set_callback(&k->templater, name, callback, data);
}

void kernel_render_into(Kernel *k, const char *path, Text *out)
{
    static const char *const statuses[] = {"STATUS_OK", "STATUS_BAD_DIMENSION", "STATUS_BAD_INDEX",
                                           "STATUS_NO_CAPACITY", "STATUS_BAD_VALUE"};
    const char *source = embedded_text(format(k->arena, "codegen/%s", path));

    ASSERT(k->templater.context, source != NULL);
    for (int status = 0; status < COUNT_OF(statuses); status++)
        kernel_text(k, statuses[status], status_code(k, (Status)status));
    render_template(&k->templater, path, source, out);
}

void kernel_render(Kernel *k, const char *path)
{
    kernel_render_into(k, path, &k->body);
}

const char *kernel_helper(Kernel *k, const char *stem, const char *path)
{
    Emitter *e = k->emitter;
    Text nameless = new_text(k->arena), named = new_text(k->arena);
    int temporaries = k->temporaries;

    kernel_text(k, "name", stem);
    k->temporaries = 0;
    kernel_render_into(k, path, &nameless);

    const char *name = table_get(&e->helpers_by_text, nameless.data);
    if (!name) {
        name = numbered_name(e, stem);
        table_set(k->arena, &e->helpers_by_text, nameless.data, name);
        kernel_text(k, "name", name);
        k->temporaries = 0;
        kernel_render_into(k, path, &named);
        text_printf(&e->helpers, "%s\n", named.data);
    }
    k->temporaries = temporaries;
    return name;
}

const char *c_type(ElemType type)
{
    return type_info(type)->c_type;
}

const char *size_code(const Kernel *k, Dim size)
{
    return dim_code(k->arena, size, k->emitter->symbol_code);
}

const char *status_code(const Kernel *k, Status status)
{
    return status_macro(k->emitter, status);
}

/* Short decimals are exact and easy to read. Anything else is in hex, which every compiler reads
 * to the same bits. */
static const char *float_literal(Arena *arena, double x, const char *suffix)
{
    if (isnan(x))
        return "NAN";
    if (isinf(x))
        return x < 0 ? "-INFINITY" : "INFINITY";
    if (fabs(x) < 1e6 && x * 16 == floor(x * 16))
        return format(arena, x == floor(x) ? "%.1f%s" : "%.10g%s", x, suffix);
    return format(arena, "%a%s", x, suffix);
}

const char *literal(Arena *arena, ElemType type, Scalar value)
{
    if (is_float(type))
        return float_literal(arena, value.f, type == TYPE_FLOAT64 ? "" : "f");
    if (type == TYPE_UINT64 || type == TYPE_UINT32)
        return format(arena, "%" PRIu64 "%s", (uint64_t)value.i, type == TYPE_UINT64 ? "ull" : "u");
    if (type_bits(type) >= 32 && value.i == type_lowest(type))
        return type == TYPE_INT64 ? "INT64_MIN" : "INT32_MIN";
    return format(arena, "%" PRId64 "%s", value.i, value.i == (int32_t)value.i ? "" : "ll");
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
