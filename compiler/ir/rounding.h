/* Working with a Rounding at compile time. */
#ifndef IR_ROUNDING_H
#define IR_ROUNDING_H

#include "ir/known.h"

/* What generated code makes of `total`. */
int64_t round_total(const Rounding *r, int64_t total);
/* If all that a map or an epilogue does is to requantise by constants, the one for each position
 * along the last axis; else NULL. */
const int32_t *channel_multipliers(const Node *n);
/* Call this for each factor, numerator / denominator, that a multiplier stands for. It turns on
 * rounding to even if an integer times the factor can lie halfway between two outputs. `error` is
 * the most that a total within the output's range can be off by. A term that `is_summed` with
 * another may be far outside that range. */
void allow_for_ties(Rounding *r, double numerator, double denominator, double error,
                    bool is_summed);
/* The same for a `multiplier` that is the only one in its total. */
void allow_for_ties_of(Rounding *r, double numerator, double denominator, int64_t multiplier);

#endif
