/* What an instruction set tells the integer Winograd kernel. */
#ifndef KERNELS_PRODUCT_WINOGRAD_WINOGRAD_H
#define KERNELS_PRODUCT_WINOGRAD_WINOGRAD_H

#include "kernel/writer.h"

struct WinogradTraits {
    int lanes;   /* channels that one addition or multiply takes: 1, or 2 in a word's halves */
    int filters; /* that are multiplied together */
    /* A template that stands in for multiply_points.c.in where `condition` holds for the
     * preprocessor. */
    const char *assembly, *condition;
    struct {
        double product;       /* one multiply-add, with its loads */
        double sum;           /* starting and storing one */
        double input, filter; /* transforming one channel of a square, or of a filter */
        double output;        /* transforming, requantising and storing one filter's square */
    } cycles;
};

#endif
