/* Where the windows of convolutions and pools read. */
#ifndef IR_WINDOW_H
#define IR_WINDOW_H

#include "ir/graph.h"

/* NULL for any other primitive. */
const Window *window_of(const Node *n);
/* How many inputs all the windows cover along the axis, padding included. */
Dim window_span(const WindowAxis *axis);
/* Whether some window may leave an input of this size. */
bool reads_padding(const WindowAxis *axis, Dim size);
bool node_reads_padding(const Node *n);

/* How many inputs one window covers along the axis. */
static inline int64_t window_extent(const WindowAxis *axis)
{
    return (axis->size - 1) * axis->dilation + 1;
}

#endif
