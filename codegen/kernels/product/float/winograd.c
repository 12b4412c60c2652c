/* Winograd's F(2x2, 3x3): 16 products for a 2x2 patch of outputs, where the direct way takes 36.
 *
 * Its transforms only add, subtract and halve, so it is about as accurate as the direct sum, and no
 * output depends on an input outside its window. Larger patches have neither property. They do
 * subtract an infinity from itself, so a patch whose outputs are not finite is done again directly.
 */
#include <float.h>
#include <math.h>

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

static bool is_all_whole(const Tensor *filters)
{
    const float *weights = filters->data;

    for (int64_t i = 0, count = tensor_count(filters); i < count; i++)
        if (weights[i] != truncf(weights[i]))
            return false;
    return true;
}

/* ConvInteger counts on whole numbers being summed exactly, and the transforms' quarters and larger
 * terms take more digits than a float has. So filters of whole numbers go the direct way. */
static bool suits_winograd(const Kernel *k)
{
    const Node *n = k->node;
    const Window *window = n->conv.window;

    if (window->rank != 2 || n->conv.groups != 1 || !is_constant(n->in[IN_WEIGHTS]) ||
        !affords_padded_copy(k))
        return false;
    for (const WindowAxis *a = window->axes; a < window->axes + 2; a++)
        if (a->size != TAPS || a->stride != 1 || a->dilation != 1)
            return false;
    int64_t channels = dim_at(n->in[IN_DATA]->shape, -1).constant;
    return channels >= LEAST_CHANNELS && channels <= LONGEST_PLAIN_SUM &&
           dim_high(patch_count(n)) >= LEAST_PATCHES &&
           !is_all_whole(known_tensor(n->in[IN_WEIGHTS]));
}

/* G g G', from [filter][3][3][channel] to [plane][filter][channel]. NULL if one is not finite. */
static const Tensor *transform_filters(Arena *arena, const Tensor *filters)
{
    static const double g[SPAN][TAPS] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
    int64_t count = filters->shape.dims[0].constant, channels = filters->shape.dims[3].constant;
    Tensor *planes = new_tensor(arena, TYPE_FLOAT32, SHAPE(dim(PLANES), dim(count), dim(channels)));
    float *to = planes->data;

    for (int plane = 0; plane < PLANES; plane++) {
        double factors[TAPS * TAPS];
        for (int tap = 0; tap < TAPS * TAPS; tap++)
            factors[tap] = g[plane / SPAN][tap / TAPS] * g[plane % SPAN][tap % TAPS];
        for (int64_t filter = 0; filter < count; filter++) {
            const float *from = (const float *)filters->data + filter * TAPS * TAPS * channels;
            for (int64_t channel = 0; channel < channels; channel++) {
                double sum = 0;
                for (int tap = 0; tap < TAPS * TAPS; tap++)
                    sum += factors[tap] * from[tap * channels + channel];
                if (!(fabs(sum) <= FLT_MAX))
                    return NULL;
                *to++ = (float)sum;
            }
        }
    }
    return planes;
}

/* Enough patches to pay for reading the weights, and otherwise few enough to stay in the cache. */
static int64_t largest_block(const Kernel *k, const Tensor *weights)
{
    int64_t patches = dim_high(patch_count(k->node)), bytes = tensor_bytes(weights);
    int64_t wanted = bytes > 4 * l2_bytes(k) ? BLOCK_FOR_MEMORY
                     : bytes > l1_bytes(k)   ? BLOCK_FOR_L2
                                             : BLOCK_FOR_L1;

    return min64(patches, wanted * (thread_count(k) > 1 ? 2 * thread_count(k) : 1));
}

typedef struct {
    Kernel *kernel;
    Panels panels[2];
    int count;
    const char *path;
} Transform;

/* %call transform_inputs() and transform_outputs() go through the channels by vectors. */
static void call_transform(void *data, Text *out, const char *const *arguments, int count)
{
    const Transform *t = data;
    Kernel *k = t->kernel;

    (void)arguments, (void)count, (void)out;
    for (int i = 0; i < t->count; i++) {
        const char *lanes = lanes_in_use(k, &t->panels[i], "c", 0);
        kernel_int(k, "is_ragged", lanes != NULL);
        kernel_text(k, "count", lanes ? lanes : size_code(k, dim(lanes_of(k))));
        kernel_text(k, "c", open_span(k, "c", t->panels[i].span));
        kernel_render(k, t->path);
        close_span(k, t->panels[i].span);
    }
}

static void add_transform(Kernel *k, const char *name, Dim channels, const char *path)
{
    Transform *t = NEW(k->arena, Transform);

    *t = (Transform){k, .path = path};
    t->count = split_channels(k, channels, 1, t->panels);
    kernel_callback(k, name, call_transform, t);
}

/* The product of a block of patches, plane by plane. */
typedef struct {
    Kernel *kernel;
    Product product;
    Tiling tiling;
} Planes;

static void call_multiply(void *data, Text *out, const char *const *arguments, int count)
{
    Planes *planes = data;

    (void)arguments, (void)count, (void)out;
    write_product(planes->kernel, &planes->product, &planes->tiling);
}

static Planes describe_planes(Kernel *k, const Tensor *weights, int64_t block)
{
    int64_t filters = weights->shape.dims[1].constant, channels = weights->shape.dims[2].constant;
    int64_t width = round_up(channels, lanes_of(k));
    Matrices matrices = {PLANES, channels, filters, .run = channels, .is_depth_last = true};
    Product p = {"spectra",
                 .batch = {SHAPE(dim(PLANES)), {.strides = {dim(block * width + PLANE_GAP)}}},
                 .rows = {SHAPE(dim(block)), {.strides = {dim(width)}}},
                 .depth = {SHAPE(dim(channels)), {.strides = {dim(1)}}},
                 .columns = dim(filters),
                 .weights = float_weights(weights, matrices),
                 .sums = "products",
                 .sums_stride = round_up(block * filters, lanes_of(k)) + PLANE_GAP};

    return (Planes){k, p, choose_tiling(k, &p)};
}

static double estimate_cycles(const Planes *planes)
{
    const Product *p = &planes->product;
    int64_t lanes = lanes_of(planes->kernel), patches = dim_high(patch_count(planes->kernel->node));
    int64_t vectors =
        ceil_div(p->weights.matrices.depth, lanes) + ceil_div(p->columns.constant, lanes);

    return (double)(ceil_div(patches, most_elements(p->rows.shape)) * PLANES) *
               planes->tiling.cycles +
           (double)(patches * vectors * CYCLES_PER_TRANSFORM);
}

static void set_geometry(Kernel *k, const Operand *x)
{
    const Node *n = k->node;
    Window window = *n->conv.window;
    Dim height = window.axes[0].outputs, width = window.axes[1].outputs;

    for (WindowAxis *a = window.axes; a < window.axes + 2; a++)
        a->outputs = dim_times(patches_along(a), PATCH);

    Operand padded = write_padded_copy(k, x, &window, false);
    kernel_size(k, "image_stride", padded.access.strides[0]);
    kernel_size(k, "padded_row", padded.access.strides[1]);
    kernel_size(k, "patches", patch_count(n));
    kernel_size(k, "down", patches_along(&window.axes[0]));
    kernel_size(k, "across", patches_along(&window.axes[1]));
    kernel_size(k, "image_width", width);
    kernel_size(k, "image_height", height);
    kernel_int(k, "is_even",
               dim_equal(height, window.axes[0].outputs) &&
                   dim_equal(width, window.axes[1].outputs));
}

/* The block that wastes least, at the end of the patches and in the product's tiles. */
static Planes choose_planes(Kernel *k, const Tensor *weights)
{
    int64_t largest = largest_block(k, weights);
    Planes best = describe_planes(k, weights, largest);

    for (int64_t block = largest - 1; block > largest / 2; block--) {
        Planes planes = describe_planes(k, weights, block);
        if (estimate_cycles(&planes) < 0.99 * estimate_cycles(&best))
            best = planes;
    }
    return best;
}

static void write_winograd(Kernel *k, const Operand *x, Planes *planes)
{
    const Product *p = &planes->product;
    Dim channels = p->depth.shape.dims[0];

    set_geometry(k, x);
    kernel_scratch(k, TYPE_FLOAT32, PLANES * p->batch.x.strides[0].constant, p->x);
    kernel_scratch(k, TYPE_FLOAT32, PLANES * p->sums_stride, p->sums);
    kernel_input(k, k->node->in[IN_WEIGHTS], "plain_filters");
    kernel_size(k, "block", p->rows.shape.dims[0]);
    kernel_size(k, "channels", channels);
    kernel_size(k, "filters", p->columns);
    kernel_size(k, "wide_channels", p->rows.x.strides[0]);
    kernel_size(k, "input_plane", p->batch.x.strides[0]);
    kernel_int(k, "output_plane", p->sums_stride);
    kernel_int(k, "has_bias", k->node->in[IN_BIAS] != NULL);
    kernel_int(k, "threads", thread_count(k));
    add_transform(k, "transform_inputs", channels, "kernels/product/float/winograd_input.c.in");
    add_transform(k, "transform_outputs", p->columns, "kernels/product/float/winograd_output.c.in");
    kernel_callback(k, "multiply", call_multiply, planes);
    kernel_render(k, "kernels/product/float/winograd.c.in");
}

bool try_winograd(Kernel *k, const Operand *x, double direct_cycles)
{
    const Tensor *weights = suits_winograd(k)
                                ? transform_filters(k->arena, known_tensor(k->node->in[IN_WEIGHTS]))
                                : NULL;

    if (!weights)
        return false;

    Planes planes = choose_planes(k, weights);
    if (estimate_cycles(&planes) >= direct_cycles)
        return false;
    write_winograd(k, x, &planes);
    return true;
}
