/* Counting right and wrong answers. */
#ifndef DRIVER_EVAL_TALLY_H
#define DRIVER_EVAL_TALLY_H

#include "driver/eval/classifier.h"
#include "report/scores.h"

typedef struct {
    int64_t sample;
    int64_t given, by_reference; /* classes */
} Answer;

/* Fills in the scores' counts, confusion matrix and mistakes, from an answer for each sample. */
void tally_answers(Scores *scores, const Samples *samples, const ClassNames *names,
                   const Answer *answers);

#endif
