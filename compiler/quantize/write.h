/* From a plan to a QDQ model. */
#ifndef QUANTIZE_WRITE_H
#define QUANTIZE_WRITE_H

#include "quantize/plan.h"

typedef enum {
    PORTS_IN_FLOAT, /* to measure it: it takes and gives what the float model does */
    PORTS_AS_ASKED,
} Ports;

/* Returns a finished draft, in an arena of its own. */
Draft *write_qdq(Job *job, const Plan *plan, Ports ports);

/* For an input or an output of the model: whether it is written as integers, and how. */
bool is_integer_port(const Job *job, const Point *point);
Encoding port_encoding(const Point *point);

#endif
