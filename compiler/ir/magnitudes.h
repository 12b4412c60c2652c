/* How large and how small constants are, for rewrites that move a factor. */
#ifndef IR_MAGNITUDES_H
#define IR_MAGNITUDES_H

#include "ir/graph.h"

/* Bounds on the absolute values, zeros aside. If nothing is known, they are 0 and infinity. */
typedef struct {
    double least, greatest;
} Magnitudes;

/* Sees through the views and the arithmetic that make a value of constants. */
Magnitudes magnitudes_of(const Value *v);
/* Whether multiplying x by the factors is sure neither to overflow nor to underflow in `type`. */
bool can_scale(ElemType type, Magnitudes x, Magnitudes factors);
/* Whether a factor is so near 1 that it may as well come before a product of data as after it. */
bool is_mild_factor(double factor);

#endif
