/* What eval measured, and the forms in which that is shown. */
#ifndef REPORT_SCORES_H
#define REPORT_SCORES_H

#include "samples/error.h"

enum { EXACT_DB = 300 }; /* stands for no error, and its negative for an infinite one */

typedef struct {
    const char *tensor;
    ElemType type;
    int layer; /* its number in `info`; this and the next two are not set for an output */
    const char *node, *operators;
    Error error;
    bool is_rescaled; /* its channels have other scales, which the error leaves out */
} TensorScore;

typedef LIST(TensorScore) TensorScores;

typedef struct {
    const char *sample, *label, *answer;
} Mistake;

typedef struct {
    Arena *arena;
    const char *model, *against; /* the latter may be NULL */
    const char *target, *place;  /* a board, a compiler or libtcc */
    int64_t samples, layer_samples;
    int64_t instructions; /* the most in a run on a board; otherwise 0 */

    const char *class_output; /* NULL if no output gives a class */
    bool has_labels;
    int64_t right, right_by_reference, agreements;
    Words classes;      /* that are a label or an answer; none if there are too many */
    int64_t *confusion; /* by label, then by answer */
    LIST(Mistake) mistakes;

    TensorScores outputs, layers;
} Scores;

double snr_db(const Error *error);
double rms_error(const Error *error);

const char *scores_text(const Scores *s);
const char *scores_json(const Scores *s);
const char *scores_html(const Scores *s);

#endif
