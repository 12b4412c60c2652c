/* The call of codegen/kernels/library/fourier.c.in. */
#include "ir/build.h"

/* The passes need two arrays of complex points. A frame of the output is one, if it is as long. */
static void give_work_space(Call *call, const Fourier *f, bool is_folded)
{
    int64_t count = dim_high(f->length) * (is_folded ? 1 : 2);
    bool works_in_output = is_folded || !f->is_onesided;

    call_int(call, "works_in_output", works_in_output);
    call_scratch(call, "work", f->x->type, count);
    if (!works_in_output)
        call_scratch(call, "spare", f->x->type, count);
}

Value *fourier(const Fourier *f, Value *twiddles)
{
    int64_t components = f->x->shape.dims[2].constant;
    bool gives_half = f->is_onesided && !f->is_inverse;
    bool takes_half = f->is_onesided && f->is_inverse;
    Dim points = gives_half ? dim_plus(dim_div(f->length, dim(2)), 1) : f->length;
    bool is_folded =
        components == 1 && !f->is_inverse && is_fixed(f->length) && f->length.constant % 2 == 0;

    Call call = new_call(module_of(f->x), "fourier");
    call_input(&call, "x", f->x);
    call_input(&call, "window", f->window);
    call_input(&call, "twiddles", twiddles);
    call_size(&call, "signals", f->x->shape.dims[0]);
    call_size(&call, "samples", f->x->shape.dims[1]);
    call_size(&call, "frames", f->frames);
    call_size(&call, "step", f->step);
    call_size(&call, "length", f->length);
    call_size(&call, "points", points);
    call_int(&call, "components", components);
    call_int(&call, "is_inverse", f->is_inverse);
    call_int(&call, "takes_half", takes_half);
    call_int(&call, "is_folded", is_folded);
    call_int(&call, "has_fixed_length", is_fixed(f->length));
    call_int(&call, "is_float32", f->x->type == TYPE_FLOAT32);
    give_work_space(&call, f, is_folded);
    call_output(&call, "y", f->x->type,
                SHAPE(f->x->shape.dims[0], f->frames, points, dim(takes_half ? 1 : 2)));
    return *finish_call(&call);
}
