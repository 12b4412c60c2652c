/* Steps of a Loop node that one body can't serve are peeled off, and built in line:
 *
 * - the first, if it gives a carried value another rank, as when a sum starts from a scalar 0;
 * - those of a short loop in which ranks keep changing, or a size grows ever faster;
 * - all of one over a tensor's axes, which reads no data. Exporters work out indices so. */
#ifndef DECOMPOSE_CONTROL_UNROLL_H
#define DECOMPOSE_CONTROL_UNROLL_H

#include "decompose/control/iterate.h"

/* As `iterate`, but it never yields. */
const Binding *iterate_or_unroll(Op *op, const OnnxGraph *body, const LoopPlan *plan);

#endif
