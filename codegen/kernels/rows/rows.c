/* Kernels that work on one dense row at a time: softmax, normalize and resample. */
#include "kernels/plain/rows.h"
#include "kernel/vector/vector.h"

/* A row of results: `value` is C for each vector of them, in terms of `input`. That comes from the
 * row of `source`, or from all of it if it is the array of vectors called `row`. */
typedef struct {
    const char *source, *value;
} Row;

static void store_row_vector(Kernel *k, Text *out, const void *data, const char *count)
{
    const Row *row = data;
    Operand source = {.name = row->source, .type = TYPE_FLOAT32};

    text_line(out, "ox_vf input = %s;",
              streq(row->source, "row") ? "row[i / OX_VF_LANES]"
                                        : load_vector(k, out, &source, "start + i", dim(1), count));
    store_vector_result(k, out, "start + i", row->value, "i", count);
}

/* %call store_row(source, value) */
static void call_store_row(void *kernel, Text *out, const char *const *arguments)
{
    Kernel *k = kernel;

    vector_loop(k, out, "i", 0, dim_at(k->node->in[0]->shape, -1), store_row_vector,
                &(Row){arguments[0], arguments[1]});
}

static bool plan_float_rows(KernelPlan *p)
{
    return p->isa->lanes > 1 && p->node->in[0]->type == TYPE_FLOAT32 && plan_rows(p) &&
           plan_gain(p, p->isa->lanes, 300);
}

/* A short row's powers wait in registers, and a long one's in the output, if that is float32. */
static void write_rows(Kernel *k)
{
    Dim length = dim_at(k->node->in[0]->shape, -1);
    int64_t vectors = ceil_div(dim_high(length), k->isa->lanes);

    set_row_variables(k);
    kernel_callback(k, "store_row", call_store_row, k);
    kernel_int(k, "vectors", is_fixed(length) && 2 * vectors <= k->isa->registers ? vectors : 0);
    kernel_int(k, "keeps_powers", k->node->out[0]->type == TYPE_FLOAT32);
    kernel_render(k, format(k->arena, "kernels/rows/%s.c.in", k->plan->name));
}

/* The lanes run along the last axis, which the resampled one must not be. */
static bool plan_vector_resample(KernelPlan *p)
{
    const Node *n = p->node;
    Shape shape = n->in[0]->shape;

    return p->isa->lanes > 1 && n->in[0]->type == TYPE_FLOAT32 && n->axis < shape.rank - 1 &&
           2 * most_elements(sub_shape(shape, n->axis + 1, shape.rank)) >= p->isa->lanes &&
           plan_resample(p) && plan_gain(p, p->isa->lanes, 100);
}

static void resample_vector(Kernel *k, Text *out, const void *data, const char *count)
{
    const char *start = data;
    Operand x = {.name = "x", .type = TYPE_FLOAT32};

    text_line(out, "ox_vf sum = ox_vf_set(0);");
    text_line(out, "for (int t = 0; t < taps; t++)");
    text_line(out, "    sum = ox_vf_fma(ox_vf_set(weight[t]), %s, sum);",
              load_vector(k, out, &x, format(k->arena, "from + at[t] * inner + %s", start), dim(1),
                          count));
    store_vector_result(k, out, format(k->arena, "to + %s", start), "sum", "i", count);
}

/* %call resample_row() */
static void call_resample_row(void *kernel, Text *out, const char *const *arguments)
{
    Kernel *k = kernel;
    const Node *n = k->node;
    Shape shape = n->in[0]->shape;
    Dim inner = element_count(sub_shape(shape, n->axis + 1, shape.rank));

    (void)arguments;
    if (!reads_channels(n)) {
        vector_loop(k, out, "i", 0, inner, resample_vector, "i");
        return;
    }
    text_open(out, "for (int pixel = 0; pixel < inner; pixel += %s)",
              size_code(k, dim_at(shape, -1)));
    vector_loop(k, out, "i", 0, dim_at(shape, -1), resample_vector, "pixel + i");
    text_close(out);
}

static void write_resample(Kernel *k)
{
    set_row_variables(k);
    kernel_callback(k, "resample_row", call_resample_row, k);
    kernel_render(k, "kernels/rows/resample.c.in");
}

const KernelRow vector_row_kernels[] = {
    {"resample", PRIM_RESAMPLE, plan_vector_resample, write_resample},
    {"softmax", PRIM_SOFTMAX, plan_float_rows, write_rows},
    {"normalize", PRIM_NORMALIZE, plan_float_rows, write_rows},
    {0},
};
