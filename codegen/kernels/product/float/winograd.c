/* Winograd's F(2x2, 3x3): 16 products for a 2x2 patch of outputs, where the direct way takes 36.
 *
 * Its transforms only add, subtract and halve, so it is about as accurate as the direct sum, and no
 * output depends on an input outside its window. Larger patches have neither property. They do
 * subtract an infinity from itself, so a patch whose outputs are not finite is done again directly.
 */
#include <float.h>
#include <math.h>

#include "kernel/threads.h"
#include "kernels/product/float/product.h"

enum {
    TAPS = 3,
    PATCH = 2,
    SPAN = PATCH + TAPS - 1,
    PLANES = SPAN * SPAN,
    LEAST_CHANNELS = 8,
    LEAST_PATCHES = 12,
    BLOCK_FOR_L1 = 14, /* patches, by where the weights come from */
    BLOCK_FOR_L2 = 30,
    BLOCK_FOR_MEMORY = 72,
    CYCLES_PER_TRANSFORM = 28, /* of one vector of a patch */
    PLANE_GAP = 16,            /* floats, which keep the planes out of each other's cache sets */
};

static Dim patches_along(const WindowAxis *axis)
{
    return dim_ceil_div(axis->outputs, dim(PATCH));
}

static Dim patch_count(const Node *n)
{
    const WindowAxis *axes = n->conv.window->axes;

    return dim_mul(n->out[0]->shape.dims[0], dim_mul(patches_along(axes), patches_along(axes + 1)));
}

/* NULL unless they are plain floats of 16 bits or more. Those that --store-weights narrowed are
 * meant to stay small. */
static const Tensor *float_filters(const Node *n)
{
    StoredWeights w = stored_weights(n->in[IN_WEIGHTS]);

    if (!w.codes || w.zeros || w.scales || w.rounding || !is_float(w.codes->type))
        return NULL;
    return w.codes->type == TYPE_FLOAT32 ||
                   (type_bits(w.codes->type) == 16 && !n->graph->module->stored_weights.count)
               ? w.codes
               : NULL;
}

/* The transform of the filters must stay finite. ConvInteger counts on whole numbers being summed
 * exactly, and the transforms' quarters and larger terms take more digits than a float has. So
 * filters of whole numbers go the direct way too. */
static bool can_transform(const Tensor *filters)
{
    bool has_fraction = false;

    for (int64_t i = 0, count = tensor_count(filters); i < count; i++) {
        double weight = tensor_number(filters, i);
        if (!(fabs(weight) <= FLT_MAX / TAPS))
            return false;
        has_fraction |= weight != trunc(weight);
    }
    return has_fraction;
}

static bool suits_winograd(const KernelPlan *plan)
{
    const Node *n = plan->node;
    const Window *window = n->conv.window;

    if (window->rank != 2 || n->conv.groups != 1 || !affords_padded_copy(plan))
        return false;
    for (const WindowAxis *a = window->axes; a < window->axes + 2; a++)
        if (a->size != TAPS || a->stride != 1 || a->dilation != 1)
            return false;
    int64_t channels = dim_at(n->in[IN_DATA]->shape, -1).constant;
    if (channels < LEAST_CHANNELS || channels > LONGEST_PLAIN_SUM ||
        dim_high(patch_count(n)) < LEAST_PATCHES)
        return false;

    const Tensor *filters = float_filters(n);
    return filters && can_transform(filters);
}

/* G g G', from [filter][3][3][channel] to [plane][filter][channel]. */
static const Tensor *transform_filters(Arena *arena, const Tensor *filters)
{
    static const double g[SPAN][TAPS] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
    int64_t count = filters->shape.dims[0].constant, channels = filters->shape.dims[3].constant;
    Tensor *planes = new_tensor(arena, TYPE_FLOAT32, SHAPE(dim(PLANES), dim(count), dim(channels)));
    float *to = planes->data;

    for (int64_t i = 0; i < count * channels; i++) {
        double taps[TAPS * TAPS];
        for (int tap = 0; tap < TAPS * TAPS; tap++)
            taps[tap] = tensor_number(filters,
                                      (i / channels * TAPS * TAPS + tap) * channels + i % channels);
        for (int plane = 0; plane < PLANES; plane++) {
            double sum = 0;
            for (int tap = 0; tap < TAPS * TAPS; tap++)
                sum += g[plane / SPAN][tap / TAPS] * g[plane % SPAN][tap % TAPS] * taps[tap];
            to[plane * count * channels + i] = (float)sum;
        }
    }
    return planes;
}

static const Tensor *pack_planes(const KernelPlan *plan)
{
    Weights weights = ((const ProductPlan *)plan->choices)->product.weights;

    weights.source.codes = transform_filters(plan->arena, float_filters(plan->node));
    return pack_codes(plan, &weights);
}

/* Enough patches to pay for reading the weights, and otherwise few enough to stay in the cache. */
static int64_t largest_block(const KernelPlan *plan)
{
    int64_t patches = dim_high(patch_count(plan->node)),
            bytes = most_bytes(plan->node->in[IN_WEIGHTS]) / TAPS / TAPS * PLANES;
    int64_t wanted = bytes > 4 * (int64_t)plan->isa->l2_bytes ? BLOCK_FOR_MEMORY
                     : bytes > plan->isa->l1_bytes            ? BLOCK_FOR_L2
                                                              : BLOCK_FOR_L1;

    return min64(patches,
                 wanted * (plan->threads > 1 && !plan->has_shares ? 2 * plan->threads : 1));
}

/* The product of a block of patches, plane by plane. */
static Product describe_planes(const KernelPlan *plan, int64_t block)
{
    Shape shape = plan->node->in[IN_WEIGHTS]->shape;
    int64_t filters = shape.dims[0].constant, channels = shape.dims[3].constant;
    int64_t width = round_up(channels, plan->isa->lanes);
    Matrices matrices = {PLANES, channels, filters, .run = channels, .is_depth_last = true};

    return (Product){"spectra",
                     .batch = {SHAPE(dim(PLANES)), {.strides = {dim(block * width + PLANE_GAP)}}},
                     .rows = {SHAPE(dim(block)), {.strides = {dim(width)}}},
                     .depth = {SHAPE(dim(channels)), {.strides = {dim(1)}}},
                     .columns = dim(filters),
                     .weights = float_weights(NULL, matrices),
                     .sums = "products",
                     .sums_stride = round_up(block * filters, plan->isa->lanes) + PLANE_GAP};
}

static double estimate_cycles(const KernelPlan *plan, int64_t block)
{
    Product p = describe_planes(plan, block);
    int64_t lanes = plan->isa->lanes, patches = dim_high(patch_count(plan->node));
    int64_t vectors =
        ceil_div(p.weights.matrices.depth, lanes) + ceil_div(p.columns.constant, lanes);
    int64_t blocks = round_up(ceil_div(patches, block), plan->has_shares ? plan->threads : 1);

    return (double)(blocks * PLANES) * choose_tiling(plan, &p).cycles +
           (double)(patches * vectors * CYCLES_PER_TRANSFORM);
}

/* The block that wastes least, at the end of the patches and in the product's tiles. */
static int64_t choose_block(const KernelPlan *plan)
{
    int64_t largest = largest_block(plan), best = largest;
    double least = estimate_cycles(plan, best);

    for (int64_t block = largest - 1; block > largest / 2; block--) {
        double cycles = estimate_cycles(plan, block);
        if (cycles < 0.99 * least) {
            best = block;
            least = cycles;
        }
    }
    return best;
}

static bool plan_winograd(KernelPlan *plan)
{
    if (!plan_float_layer(plan) || !suits_winograd(plan))
        return false;

    ProductPlan *c = PLAN_CHOICES(plan, ProductPlan);
    Window window = *plan->node->conv.window;
    plan->has_shares = plan->threads > 1;
    plan->has_shares &=
        dim_high(patch_count(plan->node)) >= plan->threads * largest_block(plan) * 3 / 4;

    int64_t block = choose_block(plan);
    for (WindowAxis *a = window.axes; a < window.axes + 2; a++)
        a->outputs = dim_times(patches_along(a), PATCH);
    c->product = describe_planes(plan, block);
    plan_padded_copy(plan, c, &window, false);
    plan_own_scratch(plan, TYPE_FLOAT32, PLANES * c->product.batch.x.strides[0].constant,
                     "spectra");
    plan_own_scratch(plan, TYPE_FLOAT32, PLANES * c->product.sums_stride, "products");
    plan_constant(plan, float_filters(plan->node), "plain_filters",
                  "For outputs that are not finite");
    plan_product(plan, c, pack_planes);
    plan->cycles = estimate_cycles(plan, block);
    return plan_gain(plan, 1, 2000);
}

static void call_multiply(void *kernel, Text *out, const char *const *arguments)
{
    (void)arguments, (void)out;
    write_product(kernel);
}

static void write_winograd(Kernel *k)
{
    const ProductPlan *c = k->plan->choices;
    const Product *p = &c->product;
    const WindowAxis *axes = k->node->conv.window->axes;
    ElemType stored = kernel_operand(k, "plain_filters").type;

    write_padded_copy(k);
    kernel_size(k, "image_stride", c->padded.access.strides[0]);
    kernel_size(k, "padded_row", c->padded.access.strides[1]);
    kernel_size(k, "patches", patch_count(k->node));
    kernel_size(k, "down", patches_along(&axes[0]));
    kernel_size(k, "across", patches_along(&axes[1]));
    kernel_size(k, "image_height", axes[0].outputs);
    kernel_size(k, "image_width", axes[1].outputs);
    kernel_int(k, "is_even",
               dim_is(dim_mod(axes[0].outputs, dim(PATCH)), 0) &&
                   dim_is(dim_mod(axes[1].outputs, dim(PATCH)), 0));
    kernel_size(k, "block", p->rows.shape.dims[0]);
    kernel_size(k, "channels", p->depth.shape.dims[0]);
    kernel_size(k, "filters", p->columns);
    kernel_size(k, "wide_channels", p->rows.x.strides[0]);
    kernel_size(k, "input_plane", p->batch.x.strides[0]);
    kernel_int(k, "output_plane", p->sums_stride);
    kernel_int(k, "has_bias", k->node->in[IN_BIAS] != NULL);
    kernel_text(k, "DECODE",
                is_narrow_float(stored) ? format(k->arena, "ox_%s_to_f32", type_info(stored)->codec)
                                        : "");
    kernel_callback(k, "multiply", call_multiply, k);
    open_shares(k, patch_count(k->node), p->rows.shape.dims[0].constant);
    kernel_render(k, "kernels/product/float/winograd.c.in");
    close_shares(k);
}

const KernelRow winograd_kernels[] = {
    {"winograd", PRIM_CONV, plan_winograd, write_winograd},
    {0},
};
