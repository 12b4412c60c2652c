/* Convolutions. */
#include "decompose/support/windows.h"

static void decompose_conv(Op *op)
{
    Value *x = input(op, 0), *weights = input(op, 1), *bias = optional_input(op, 2);

    set_output(op, 0, convolve(op, x, weights, bias));
}

const OpRow convolution_ops[] = {
    {"Conv", .decompose = decompose_conv},
    {0},
};
