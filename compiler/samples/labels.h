/* The class of each sample, from --labels or from the names of subfolders. */
#ifndef SAMPLES_LABELS_H
#define SAMPLES_LABELS_H

#include "samples/source.h"

typedef struct {
    int64_t *classes; /* for each sample; NULL if there are no labels */
    Words names;      /* by class; none if the labels are numbers and --classes is not given */
    bool is_sorted;   /* the names were numbered in their own order, for want of --classes */
} Labels;

Labels read_labels(Context *context, const Source *source);

#endif
