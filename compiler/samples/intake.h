/* Turning what a file holds into what an input takes. Nothing is guessed: where a size, a layout or
 * a scaling is in doubt, the error names the option that settles it. */
#ifndef SAMPLES_INTAKE_H
#define SAMPLES_INTAKE_H

#include "samples/coding.h"

enum { OPEN = -1, NO_AXIS = -1 };

/* What one input takes. */
typedef struct {
    const OnnxValue *input;
    int rank;                /* negative if the model gives none */
    int64_t sizes[MAX_RANK]; /* with --dim and --shape applied; OPEN where they are not fixed */
    int64_t window;          /* the size of an axis that is OPEN since it is streamed */
    Coding coding;
    bool is_first;
    int sample_rate; /* of the sounds so far, or 0 */
} Intake;

Intake new_intake(Context *context, const Model *model, const OnnxValue *input);
/* As in: input "x" has the shape [1, ?, 3] */
const char *describe_intake(Arena *arena, const Intake *intake);
/* Whether an array of `*shape` suits, if need be with other axes of size 1. If so, sets it to the
 * shape that the input takes. */
bool fit_shape(Context *context, const Intake *intake, Shape *shape);
/* The same for a table, of which one row or one column can also hold all of a tensor. */
bool fit_table_shape(Context *context, const Intake *intake, Shape *shape);

typedef enum {
    FROM_ARRAY,
    FROM_WHOLE_NUMBERS, /* a table without fractions */
    FROM_FRACTIONS,
    FROM_PIXELS, /* from 0 to 255 */
    FROM_PCM,    /* full scale is 32768 */
} Provenance;

/* Numbers in the input's shape, but not yet of its type. */
typedef struct {
    const Tensor *tensor;
    Provenance provenance;
    int channel_axis; /* or NO_AXIS if the file does not say */
    const char *path;
} Reading;

Reading arrange_image(Context *context, const Intake *intake, const char *path);
Reading arrange_sound(Context *context, Intake *intake, const char *path);
/* Applies --data-mean and --data-std, and quantises for an input that is quantised. */
const Tensor *scale_reading(Context *context, const Intake *intake, Reading reading);

#endif
