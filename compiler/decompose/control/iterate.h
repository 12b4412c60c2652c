/* Loops whose carried values may be sequences or optionals, and may change shape. */
#ifndef DECOMPOSE_CONTROL_ITERATE_H
#define DECOMPOSE_CONTROL_ITERATE_H

#include "decompose/control/counter.h"
#include "decompose/core/form.h"

typedef struct {
    Value *step;                /* int64 */
    Dim position;               /* the same as a size */
    Binding *carried;           /* replace each with its next value */
    Value *goes_on;             /* set it, or leave it NULL to go on */
    Values stacked;             /* add a row of each stacked output */
    CountedSteps counted_steps; /* set it if `goes_on` must end the loop within so many */
} Iteration;

typedef struct {
    Value *limit, *condition; /* either may be NULL */
    const Binding *initial;
    int carried_count;
    /* It is called again whenever its results show that the carried shapes need more room. */
    void (*build_body)(Op *op, Iteration *iteration, const void *data);
    const void *data;
    /* Whether `iterate` yields, by returning NULL, if a carried value changes rank or grows ever
     * faster. Otherwise the first is refused, and the second runs out of room at run time. */
    bool yields_on_rank, yields_on_growth;
    bool has_begun; /* some steps have been peeled off */
} LoopPlan;

/* The final carried values, and then the stacked ones. NULL if it yields. */
const Binding *iterate(Op *op, const LoopPlan *plan);
/* For a size that memory must hold. If it follows the step of an open-ended loop, that loop gets a
 * bound and its body is built again; until then, a smaller size stands in. */
Dim with_bounded_steps(Op *op, Dim size);

#endif
