#include "stream/routines.h"

#include "ir/build.h"

int routine_operand_axis(const Node *n, int k, int axis)
{
    bool is_local = is_routine(n, "follow_segments") || (is_routine(n, "fourier") && axis < 2);

    return !is_local ? NOT_LOCAL : k ? NO_AXIS : axis;
}

bool routine_reach(const Node *n, int axis, Reach *reach)
{
    if (!is_routine(n, "fourier") || axis != 1)
        return false;
    *reach = (Reach){.step = find_argument(n->routine, "step")->size.constant,
                     .high = find_argument(n->routine, "length")->size.constant - 1,
                     .unit = 1};
    return true;
}

const Routine *resize_routine(const Node *n, const Node *resized, int axis)
{
    Routine *routine = copy_routine(n->graph->module->arena, n->routine);
    Shape x = resized->in[0]->shape, y = resized->out[0]->shape;

    if (is_routine(n, "fourier")) {
        find_argument(routine, axis ? "samples" : "signals")->size = x.dims[axis];
        find_argument(routine, "frames")->size = y.dims[1];
    } else {
        find_argument(routine, "count")->size = element_count(y);
    }
    return routine;
}
