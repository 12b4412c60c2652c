/* Arithmetic with constants on one varying value, for the passes that put it in fixed point. */
#ifndef OPT_INTEGER_INTEGER_SLOPES_H
#define OPT_INTEGER_INTEGER_SLOPES_H

#include "opt/integer/quantized.h"

enum { BELOW, ABOVE, OFFSET, TERM_COUNT };

/* source * terms[source < 0 ? BELOW : ABOVE] + terms[OFFSET], for float64 constants. */
typedef struct {
    bool (*is_source)(Value *v);
    Value *source;
    Value *terms[TERM_COUNT];
    double steepest, farthest; /* the largest slope and offset, in steps of the output */
} Slopes;

/* Whether what `y` quantises has that form. The caller sets `is_source`. */
bool match_slopes(const Quantizer *y, Slopes *s);
/* The result, from a source that is `counts` times `unit`. The sum has the type of `counts`, int32
 * or int64, and `shift` bits of fraction. */
Value *build_slopes(const Slopes *s, const Quantizer *y, Value *counts, double unit, int shift);

#endif
