/* Timing a model, whole and by layer. */
#ifndef DRIVER_COMMANDS_MEASURE_H
#define DRIVER_COMMANDS_MEASURE_H

#include "decompose/core/decompose.h"
#include "report/summary.h"

/* Runs on the samples if -i gave any, and otherwise on made-up inputs at their largest sizes. */
Summary measure_model(Context *context, const Model *model, const InputFacts *facts);

#endif
