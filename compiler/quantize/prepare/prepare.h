/* Rewrites of the float model that keep its results, and put it in a form that quantises well. */
#ifndef QUANTIZE_PREPARE_PREPARE_H
#define QUANTIZE_PREPARE_PREPARE_H

#include "quantize/job.h"

enum {
    QDQ_OPSET = 21, /* the first with 16-bit and 4-bit integers in QuantizeLinear */
    RMS_NORMALIZATION_OPSET = 23,
};

/* Writes --const, --dim and --shape into the model, and takes them out of `options`. */
void fix_inputs(Draft *d, Options *options, const InputFacts *constants);
/* Has float16 and bfloat16 become float32 everywhere but in the inputs and outputs. */
void widen_floats(Job *job);
void raise_opset(Draft *d, int opset);

/* Sets the job's extents. */
void survey_model(Job *job);
/* Evaluates what depends on constants alone, and inlines each If that this decides. */
void fold_constants(Job *job);

/* RNN, GRU and LSTM become a Scan, since the operators themselves have no integer form. */
void expand_recurrences(Job *job);
/* Attention becomes MatMul and Softmax, for the same reason. */
void expand_attention(Job *job);
/* Joins layer and RMS normalisations that are written out, and moves their gains and biases into
 * the layers that follow. */
void tidy_normalizations(Job *job);
/* Gives each layer a bias, and folds in the constant scaling and shifting that follows it. */
void tidy_layers(Job *job);
/* Applies --pixel-mean and --pixel-std, and sets the job's pixels. */
void fold_camera(Job *job);

/* A node that computes x * factors + shifts, for constants that vary along one axis. */
typedef struct {
    OnnxValue *x;
    double *factors, *shifts;
} Affine;

/* `axis` counts from the end of x, and has `channels` elements. `node` may be NULL. */
bool match_affine(const Job *job, const OnnxNode *node, int axis, int64_t channels, Affine *affine);

#endif
