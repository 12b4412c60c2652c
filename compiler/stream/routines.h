/* The library kernels that treat each row of their first operand alike. */
#ifndef STREAM_ROUTINES_H
#define STREAM_ROUTINES_H

#include "stream/signals.h"

/* As operand_axis. */
int routine_operand_axis(const Node *n, int k, int axis);
/* Whether the call slides a window along `axis` of its first operand, and how. */
bool routine_reach(const Node *n, int axis, Reach *reach);
/* The routine with the sizes of `resized`, which is a copy of the call along a shorter `axis`. */
const Routine *resize_routine(const Node *n, const Node *resized, int axis);

#endif
