/* What the integers of a quantised tensor stand for, as the nodes around it tell. */
#ifndef SAMPLES_CODING_H
#define SAMPLES_CODING_H

#include "frontend/model.h"

/* A code q stands for (q - zero) * scale. The scale is 0 if the tensor has no one scale. */
typedef struct {
    double scale;
    int64_t zero;
} Coding;

/* `value` is of the main graph. */
Coding find_coding(const Model *model, const OnnxValue *value);
/* The numbers that the codes stand for, as float32; or `t` itself if it has no scale. */
const Tensor *decoded(Arena *arena, const Tensor *t, Coding coding);

#endif
