/* The cycles that a depthwise layer takes, a plane at a time. */
#include "kernels/depthwise/plane.h"

enum { CALL_CYCLES = 55, GROUP_CYCLES = 9, ROW_CYCLES = 4, TILE_CYCLES = 8 };

static const double code_bytes_per_cycle = 3;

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

double planar_cycles(const KernelPlan *p, const Plane *plane)
{
    const ScalarTraits *core = p->isa->scalars;
    const IntegerLayer *layer = &plane->layer;
    const Sweep *s = &plane->sweep;
    int64_t columns = dim_high(s->columns.outputs), tiles = columns / plane->outputs;
    double rows = (double)dim_high(s->rows.outputs), filters = (double)layer->filters;
    double whole = tile_cycles(core, plane, plane->outputs);
    double rest = tile_cycles(core, plane, columns % plane->outputs);

    double per_input = 0.5 + 2 * core->load_cycles + (p->goal == GOAL_FLASH ? 5 : 0);
    double copying = (double)dim_high(inputs_used(&s->rows)) *
                     (ROW_CYCLES + per_input * (double)dim_high(inputs_used(&s->columns)));
    double filtering = CALL_CYCLES + GROUP_CYCLES * (double)tap_groups(s) +
                       rows * (ROW_CYCLES + (double)tiles * whole + rest);

    /* A loop that outgrows the cache misses it all the way round. */
    double row_code = code_bytes_per_cycle * (whole + rest);
    double code_reads = row_code > CODE_CACHE_BYTES ? rows * row_code : 0;
    filtering += flash_waits(p, code_reads + (double)layer->taps + 8);
    return (double)(layer->groups * dim_high(s->batch)) * (copying + filters * filtering);
}
