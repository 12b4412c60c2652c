/* The cycles that a depthwise layer takes, a plane at a time. */
#include "kernels/depthwise/plane.h"

enum { CALL_CYCLES = 55, GROUP_CYCLES = 9, ROW_CYCLES = 4, TILE_CYCLES = 8 };

static double tile_cycles(const ScalarTraits *core, const Plane *plane, int64_t outputs)
{
    const Sweep *s = &plane->sweep;
    double finishing = TILE_CYCLES + core->output_cycles * (double)outputs;
    int64_t width = min64(group_width(s), s->columns.size);
    int64_t reach = (outputs - 1) * s->columns.stride;

    if (!outputs)
        return 0;
    if (core->grouping == SLOTS_IN_PAIRS) {
        double loads = 3 + 1.5 * (double)ceil_div(reach + width, 2);
        return finishing + (double)tap_groups(s) * (loads + (double)(outputs * ceil_div(width, 2)));
    }
    return finishing +
           (double)plane->layer.taps * (core->load_cycles * (1 + 0.75 * (double)outputs) +
                                        core->mac_cycles * (double)outputs);
}

static double tile_bytes(const ScalarTraits *core, const Plane *plane, int64_t outputs)
{
    return 3.2 * tile_cycles(core, plane, outputs);
}

static double row_bytes(const ScalarTraits *core, const Plane *plane)
{
    int64_t rest = dim_high(plane->sweep.columns.outputs) % plane->outputs;

    return tile_bytes(core, plane, plane->outputs) + tile_bytes(core, plane, rest);
}

bool defers_rest(const KernelPlan *p, const Plane *plane)
{
    return p->wait_states && p->goal != GOAL_FLASH &&
           row_bytes(p->isa->scalars, plane) > CODE_CACHE_BYTES &&
           dim_high(plane->sweep.columns.outputs) % plane->outputs;
}

/* For one filter. A loop that outgrows the cache misses it all the way round. */
static double code_read(const KernelPlan *p, const Plane *plane)
{
    const Sweep *s = &plane->sweep;
    int64_t tiles = dim_high(s->rows.outputs) * (dim_high(s->columns.outputs) / plane->outputs);
    double tile = tile_bytes(p->isa->scalars, plane, plane->outputs),
           row = row_bytes(p->isa->scalars, plane);

    return (row > CODE_CACHE_BYTES ? row : 0) +
           (tile > CODE_CACHE_BYTES ? tile * (double)tiles : 0);
}

double planar_cycles(const KernelPlan *p, const Plane *plane)
{
    const ScalarTraits *core = p->isa->scalars;
    const IntegerLayer *layer = &plane->layer;
    const Sweep *s = &plane->sweep;
    int64_t columns = dim_high(s->columns.outputs), tiles = columns / plane->outputs;
    double rows = (double)dim_high(s->rows.outputs), filters = (double)layer->filters;
    double whole = tile_cycles(core, plane, plane->outputs);
    double rest = tile_cycles(core, plane, columns % plane->outputs);

    double per_input = 1 + 2 * core->load_cycles + (p->goal == GOAL_FLASH ? 5 : 0);
    double copying = (double)dim_high(inputs_used(&s->rows)) *
                     (ROW_CYCLES + per_input * (double)dim_high(inputs_used(&s->columns)));
    double filtering = CALL_CYCLES + GROUP_CYCLES * (double)tap_groups(s) +
                       rows * (ROW_CYCLES + (double)tiles * whole + rest);

    filtering += flash_waits(p, code_read(p, plane) + (double)layer->taps + 8);
    return (double)(layer->groups * dim_high(s->batch)) * (copying + filters * filtering);
}
