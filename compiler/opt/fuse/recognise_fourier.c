/* A product or a convolution with a Fourier basis -> an FFT.
 *
 * Exporters without a DFT operator write one so: a filter of cosines for each frequency up to half
 * the length, and then one of sines, all times a window. The first filter is that window. Results
 * differ only by rounding, since the weights must match to within theirs. */
#include <math.h>

#include "opt/passes.h"
#include "opt/rewrite.h"

enum { SHORTEST = 32 };

#define TOLERANCE 5e-7 /* of the window's peak */

typedef struct {
    int64_t length;
    Value *window, *twiddles;
    bool is_conjugate; /* the sines are not negated */
} Basis;

static bool matches(const float *filters, const float *twiddles, int64_t length, int sign)
{
    int64_t points = length / 2 + 1;
    double peak = 0;

    for (int64_t i = 0; i < length; i++)
        peak = fmax(peak, fabsf(filters[i]));
    for (int64_t f = 0; f < 2 * points; f++) {
        for (int64_t i = 0; i < length; i++) {
            double wave = twiddles[2 * (f % points * i % length) + f / points];
            double wanted = filters[i] * wave * (f < points ? 1 : sign);
            if (!(fabs(filters[f * length + i] - wanted) < TOLERANCE * peak))
                return false;
        }
    }
    return true;
}

static bool has_basis_size(const Value *w, Dim filters, Dim length)
{
    return w->type == TYPE_FLOAT32 && is_constant(w) && length.constant >= SHORTEST &&
           length.constant % 2 == 0 && dim_is(filters, length.constant + 2) &&
           most_elements(w->shape) == filters.constant * length.constant;
}

/* `w` has a filter at each position along its first axis. */
static bool find_basis(Value *w, int64_t length, Basis *basis)
{
    Module *m = module_of(w);
    const float *filters = known_tensor(w)->data;
    Tensor *twiddles = new_tensor(m->arena, TYPE_FLOAT32, SHAPE(dim(length), dim(2)));

    for (int64_t i = 0; i < length; i++) {
        set_number(twiddles, 2 * i, cos(2 * M_PI * (double)i / (double)length));
        set_number(twiddles, 2 * i + 1, -sin(2 * M_PI * (double)i / (double)length));
    }

    bool is_conjugate = matches(filters, twiddles->data, length, -1);
    if (!is_conjugate && !matches(filters, twiddles->data, length, 1))
        return false;

    Value *window = constant(m, tensor_of(m->arena, TYPE_FLOAT32, length, filters));
    *basis =
        (Basis){length, is_number(window, 1) ? NULL : window, constant(m, twiddles), is_conjugate};
    return true;
}

/* The filters' results for frames of x[signals, samples, 1], reshaped to `shape`. */
static Value *apply_basis(const Basis *basis, Value *x, Dim frames, int64_t step, Shape shape)
{
    Module *m = module_of(x);
    Fourier f = {x, basis->window, dim(basis->length), frames, dim(step), .is_onesided = true};
    Value *y = fourier(&f, basis->twiddles);

    if (basis->is_conjugate)
        y = multiply(y, constant(m, tensor_of(m->arena, TYPE_FLOAT32, 2, (float[]){1, -1})));
    return reshape(swap_axes(y, 2, 3), shape);
}

static Value *product_as_fourier(const Node *n, bool is_on_left)
{
    Value *w = n->in[is_on_left ? IN_DATA : IN_WEIGHTS],
          *x = n->in[is_on_left ? IN_WEIGHTS : IN_DATA];
    Dim filters = dim_at(w->shape, -1 - is_on_left), length = dim_at(w->shape, -2 + is_on_left);
    Basis basis;

    if (!has_basis_size(w, filters, length) ||
        !find_basis(is_on_left ? w : swap_axes(w, -2, -1), length.constant, &basis))
        return NULL;
    x = is_on_left ? swap_axes(x, -2, -1) : x;

    Value *signals = reshape(x, SHAPE(element_count(sub_shape(x->shape, 0, -1)), length, dim(1)));
    Value *y = apply_basis(&basis, signals, dim(1), 0, with_dim(x->shape, -1, filters));
    return is_on_left ? swap_axes(y, -2, -1) : y;
}

/* Of one channel, whose only long axis is time. */
static Value *conv_as_fourier(const Node *n)
{
    Value *x = n->in[IN_DATA], *w = n->in[IN_WEIGHTS];
    Shape shape = n->out[0]->shape;
    int time = n->conv.window->axes[0].size > 1 ? 1 : 2, other = 3 - time;
    const WindowAxis *along = &n->conv.window->axes[time - 1];
    Padding padding = {0};
    Basis basis;

    if (n->conv.window->rank != 2 || along->dilation != 1 || !dim_is(x->shape.dims[3], 1) ||
        !dim_is(x->shape.dims[other], 1) || !dim_is(shape.dims[other], 1) ||
        !dim_is(n->conv.window->axes[other - 1].before, 0) ||
        !has_basis_size(w, w->shape.dims[0], dim(along->size)) ||
        !find_basis(w, along->size, &basis))
        return NULL;
    padding.before[1] = along->before;
    padding.after[1] = along->after;
    x = reshape(x, SHAPE(x->shape.dims[0], x->shape.dims[time], dim(1)));
    x = pad(x, &padding, number_like(x, 0));
    return apply_basis(&basis, x, shape.dims[time], along->stride, shape);
}

static Value *recognise_fourier(Node *n, void *data)
{
    Value *y = NULL;

    (void)data;
    if (n->prim == PRIM_MATMUL)
        y = product_as_fourier(n, !is_constant(n->in[IN_WEIGHTS]));
    if (n->prim == PRIM_CONV)
        y = conv_as_fourier(n);
    return y && n->in[IN_BIAS] ? add(y, n->in[IN_BIAS]) : y;
}

/* Not if phases may be taken: where a part is zero but for rounding, its sign decides between pi
 * and -pi. */
bool pass_recognise_fourier(Graph *g)
{
    for (int i = 0; i < g->nodes.count; i++)
        if (g->nodes.items[i]->prim == PRIM_MAP &&
            produced_by_op(g->nodes.items[i]->out[0], S_ATAN))
            return false;
    return rewrite_each(g, recognise_fourier, NULL);
}
