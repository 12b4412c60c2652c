/* A tensor's error, added up over samples. */
#ifndef SAMPLES_ERROR_H
#define SAMPLES_ERROR_H

#include "ir/tensor.h"

typedef struct {
    double count, mean, spread; /* the last is the sum of squares about the mean */
    double noise;               /* the sum of squared errors */
} Error;

/* Elements that `got` lacks count as 0. */
void add_error(Error *e, const Tensor *exact, const Tensor *got);
/* The sum of the exact values' squares. */
double signal_power(const Error *e);

#endif
