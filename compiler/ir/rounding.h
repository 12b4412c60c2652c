/* Working with a Rounding at compile time. */
#ifndef IR_ROUNDING_H
#define IR_ROUNDING_H

#include "ir/attributes.h"

/* What generated code makes of `total`. */
int64_t round_total(const Rounding *r, int64_t total);
/* Call this for each factor, numerator / denominator, that a multiplier stands for. It turns on
 * rounding to even if an integer times the factor can lie halfway between two outputs. `error` is
 * the most that a total within the output's range can be off by. */
void allow_for_ties(Rounding *r, double numerator, double denominator, double error);
/* The same for a `multiplier` that is the only one in its total. */
void allow_for_ties_of(Rounding *r, double numerator, double denominator, int64_t multiplier);

#endif
