#include "stream/routines.h"

static bool is_routine(const Node *n, const char *name)
{
    return !n->routine->is_custom && streq(n->routine->name, name);
}

static Argument *find_argument(const Routine *routine, const char *name)
{
    Argument *argument = routine->arguments.items;

    while (!streq(argument->name, name))
        argument++;
    return argument;
}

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
    Arena *arena = n->graph->module->arena;
    Routine *routine = arena_copy(arena, n->routine, 1, sizeof *routine);
    Shape x = resized->in[0]->shape, y = resized->out[0]->shape;

    routine->arguments.items = arena_copy(arena, routine->arguments.items,
                                          (size_t)routine->arguments.count, sizeof(Argument));
    if (is_routine(n, "fourier")) {
        find_argument(routine, axis ? "samples" : "signals")->size = x.dims[axis];
        find_argument(routine, "frames")->size = y.dims[1];
    } else {
        find_argument(routine, "count")->size = element_count(y);
    }
    return routine;
}
