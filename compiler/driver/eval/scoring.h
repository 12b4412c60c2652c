/* Scoring a model on --data, by its labels and against the model of --against. */
#ifndef DRIVER_EVAL_SCORING_H
#define DRIVER_EVAL_SCORING_H

#include "report/scores.h"

Scores score_model(Context *context, const char *path);

#endif
