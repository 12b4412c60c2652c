/* A quantiser may scale a tensor's channels up, and the next layer's weights down to match. That
 * loses nothing, so it must not count as error. */
#ifndef DRIVER_EVAL_GAINS_H
#define DRIVER_EVAL_GAINS_H

#include "samples/error.h"

typedef struct {
    double exact, both, got; /* sums of products, over one channel */
} Products;

/* Along one axis that may hold channels. All zero is empty. */
typedef struct {
    int64_t channels;
    Products *products;
    bool varies; /* in size, so it holds no channels */
} Gains;

/* The tensors have the same shape. `arena` must outlast `gains`. */
void add_products(Arena *arena, Gains *gains, const Tensor *exact, const Tensor *got, int axis);
/* The noise that is left once each channel has its best gain; infinite if it can't be told. */
double noise_after_gains(const Gains *gains, const Error *error);

#endif
