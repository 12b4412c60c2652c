/* Which units run in integers, and which points share a grid. */
#include "quantize/plan.h"

#include <math.h>

Unit *unit_of(const Plan *plan, const OnnxNode *node)
{
    const OnnxValue *y = first_output(node);

    return y && y->id < plan->id_count ? plan->unit_of[y->id] : NULL;
}

Point *point_of(const Plan *plan, const OnnxValue *value)
{
    return value && value->id < plan->id_count ? plan->point_of[value->id] : NULL;
}

bool passes_integers(const Unit *unit)
{
    return unit->role == ROLE_MOVE || unit->role == ROLE_RELABEL;
}

bool reads_point(const Unit *unit, const Point *point)
{
    for (int k = 0; k < unit->inputs.count; k++)
        if (unit->inputs.items[k] == point)
            return true;
    return false;
}

bool is_live(const Point *point)
{
    for (int i = 0; i < point->readers.count; i++)
        if (point->readers.items[i]->is_integer)
            return true;
    return point->has_integers || point->port_type;
}

bool is_grid_live(const Grid *grid)
{
    for (int i = 0; i < grid->points.count; i++)
        if (is_live(grid->points.items[i]))
            return true;
    return false;
}

static bool is_kept_float(const Point *point)
{
    return point->grid && point->grid->precision.width == IN_FLOAT;
}

static bool is_embedding(const Unit *unit)
{
    return is_operator(unit->nodes.items[0], "Gather") && unit->inputs.count &&
           onnx_constant(unit->inputs.items[0]->value);
}

/* Heavy units are worth converting their inputs. Others stay in whatever their inputs come in. */
static bool runs_in_integers(const Unit *unit)
{
    bool has_reason = unit->role == ROLE_LAYER || unit->role == ROLE_PRODUCT || is_embedding(unit);

    if (unit->role == ROLE_FLOAT || (unit->weights && unit->weights->precision.width == IN_FLOAT))
        return false;
    for (int k = 0; k < unit->outputs.count; k++)
        if (is_kept_float(unit->outputs.items[k]))
            return false;
    for (int k = 0; k < unit->inputs.count; k++) {
        if (is_kept_float(unit->inputs.items[k]))
            return false;
        has_reason |= unit->inputs.items[k]->has_integers;
    }
    return has_reason;
}

void settle_plan(Plan *plan)
{
    bool has_changed = true;

    for (int i = 0; i < plan->points.count; i++)
        plan->points.items[i]->has_integers =
            plan->points.items[i]->is_input && plan->points.items[i]->port_type;
    while (has_changed) {
        has_changed = false;
        for (int i = 0; i < plan->units.count; i++) {
            Unit *unit = plan->units.items[i];
            unit->is_integer = runs_in_integers(unit);
            for (int k = 0; k < unit->outputs.count; k++)
                unit->outputs.items[k]->has_integers |= unit->is_integer;
        }
        for (int i = 0; i < plan->points.count; i++) {
            Point *point = plan->points.items[i];
            if (point->twin && point->twin->has_integers && !point->has_integers)
                has_changed = point->has_integers = true;
        }
    }
}

static ElemType port_type(const char *name)
{
    return !name                  ? TYPE_NONE
           : streq(name, "uint8") ? TYPE_UINT8
           : streq(name, "int8")  ? TYPE_INT8
                                  : TYPE_INT16;
}

static void mark_ports(const Job *job, const Plan *plan)
{
    const OnnxGraph *graph = job->draft->model->graph;

    for (int i = 0; i < graph->inputs.count; i++) {
        const OnnxValue *input = graph->inputs.items[i];
        Point *point = point_of(plan, input == job->image ? job->pixels : input);
        if (point && !is_fed_back(job, i)) {
            point->port_type = port_type(job->options->input_type);
            point->is_input = true;
        }
    }
    for (int i = 0; i < job->output_count; i++) {
        Point *point = point_of(plan, graph->outputs.items[i]);
        if (point && !point->is_input && !feeds_back(job, i))
            point->port_type = port_type(job->options->output_type);
    }
}

static bool only_reaches_float_outputs(const Job *job, const Point *point)
{
    const OnnxGraph *graph = job->draft->model->graph;

    for (int i = 0; i < point->readers.count; i++) {
        const Unit *reader = point->readers.items[i];
        if (!passes_integers(reader) && !is_operator(reader->nodes.items[0], "Concat"))
            return false;
        for (int k = 0; k < reader->outputs.count; k++)
            if (!only_reaches_float_outputs(job, reader->outputs.items[k]))
                return false;
    }
    for (int i = 0; i < graph->outputs.count && point->is_output; i++)
        if (graph->outputs.items[i] == point->value)
            return !point->port_type && !feeds_back(job, i);
    return !point->is_output;
}

/* A detector joins boxes and scores, and one grid for both would ruin the scores. The outputs'
 * error would not show it, and float costs nothing here. */
static void join_outputs_in_float(const Job *job, const Plan *plan)
{
    for (int i = 0; i < plan->units.count; i++) {
        Unit *unit = plan->units.items[i];
        if (is_operator(unit->nodes.items[0], "Concat") && unit->nodes.count == 1 &&
            unit->outputs.count && only_reaches_float_outputs(job, unit->outputs.items[0]))
            unit->role = ROLE_FLOAT;
    }
}

static bool selects(const Unit *unit)
{
    return unit->role == ROLE_MOVE && is_operator(unit->nodes.items[0], "Slice Split Gather");
}

/* Returns whether the tensor is taken apart, and has the parts requantised. */
static bool separate_parts(const Point *point)
{
    int parts = 0;
    bool is_packed = false;

    for (int i = 0; i < point->readers.count; i++)
        parts += selects(point->readers.items[i]) ? point->readers.items[i]->outputs.count : 0;
    for (int i = 0; i < point->readers.count; i++) {
        Unit *reader = point->readers.items[i];
        for (int k = 0; reader->role == ROLE_MOVE && k < reader->outputs.count; k++)
            is_packed |= separate_parts(reader->outputs.items[k]);
        if (parts > 1 && selects(reader))
            reader->role = ROLE_COMPUTE;
    }
    return is_packed || parts > 1;
}

static void separate_joined(const Point *point)
{
    Unit *writer = point->writer;

    if (!writer || (writer->role != ROLE_MOVE && !is_operator(writer->nodes.items[0], "Concat")))
        return;
    writer->keeps_parts_apart = true;
    for (int k = 0; k < writer->inputs.count; k++)
        if (writer->inputs.items[k]->readers.count == 1)
            separate_joined(writer->inputs.items[k]);
}

/* A streaming model may pack several states in one tensor. An LSTM's cells can grow to hundreds,
 * while its outputs stay within 1, so the parts get grids of their own. */
static void unpack_states(const Plan *plan)
{
    for (int i = 0; i < plan->points.count; i++) {
        const Point *point = plan->points.items[i];
        if (point->is_state && separate_parts(point))
            separate_joined(point->twin);
    }
}

static Point *root_of(Point *point)
{
    while (point->parent)
        point = point->parent;
    return point;
}

static void share_grid(Point *point, Point *parent, double factor)
{
    if (!point->parent && root_of(parent) != point) {
        point->parent = parent;
        point->factor = factor;
    }
}

/* A part that only the Concat reads can be made on the whole's grid, and is rounded just once. */
static void share_with_whole(Point *part, Point *whole)
{
    while (part->readers.count == 1 && !part->is_output && !part->port_type && !part->twin &&
           part->factor == 1) {
        if (!part->parent)
            share_grid(part, whole, 1);
        if (part->parent == whole || !part->writer || part->writer->outputs.count > 1 ||
            !passes_integers(part->writer) || !part->parent)
            return;
        part = part->parent;
    }
}

static void link_points(const Plan *plan)
{
    for (int i = 0; i < plan->units.count; i++) {
        const Unit *unit = plan->units.items[i];
        for (int k = 0; unit->is_integer && passes_integers(unit) && k < unit->outputs.count; k++)
            share_grid(unit->outputs.items[k], unit->inputs.items[0],
                       unit->role == ROLE_RELABEL ? unit->factor : 1);
    }
    for (int i = 0; i < plan->points.count; i++) {
        Point *point = plan->points.items[i];
        if (point->twin && point->has_integers)
            share_grid(point, point->twin, 1);
    }
    for (int i = 0; i < plan->units.count; i++) {
        const Unit *unit = plan->units.items[i];
        for (int k = 0; unit->is_integer && is_operator(unit->nodes.items[0], "Concat") &&
                        !unit->keeps_parts_apart && k < unit->inputs.count;
             k++)
            share_with_whole(unit->inputs.items[k], unit->outputs.items[0]);
    }
}

static void add_to_grid(const Job *job, Point *point)
{
    if (point->grid)
        return;
    if (point->parent) {
        add_to_grid(job, point->parent);
        point->factor *= point->parent->factor;
        point->grid = point->parent->grid;
    } else {
        point->grid = NEW(job->arena, Grid);
        point->grid->precision = (Precision){IN_8_BITS, IN_8_BITS, .widest = IN_FLOAT};
    }

    Grid *grid = point->grid;
    list_add(job->arena, &grid->points, point);
    grid->is_symmetric |= point->is_state; /* so that a state of zeros is bytes of 0 */
    if (point->port_type && !grid->port_type) {
        Width width = point->port_type == TYPE_INT16 ? IN_16_BITS : IN_8_BITS;
        grid->port_type = point->port_type;
        grid->precision = (Precision){width, width, .widest = width};
    }
    if (point->value == job->pixels)
        grid->fixed = arena_copy(job->arena, &(Encoding){TYPE_UINT8, 1, job->pixel_zero}, 1,
                                 sizeof(Encoding));
}

/* A depthwise layer has few weights, and its kernels hold each in a byte anyway. */
static void start_narrow(const Job *job, Weights *w)
{
    bool is_depthwise = w->layer.groups > 1 && w->layer.taps == w->layer.window;
    Width width = has_4_bit_weights(job) && !is_depthwise ? IN_4_BITS : IN_8_BITS;

    w->precision = (Precision){width, width, .widest = IN_FLOAT};
}

Plan *make_plan(const Job *job)
{
    Plan *plan = NEW(job->arena, Plan);

    plan->id_count = job->draft->model->value_count;
    plan->unit_of = NEW_ARRAY(job->arena, Unit *, plan->id_count);
    plan->point_of = NEW_ARRAY(job->arena, Point *, plan->id_count);
    find_units(job, plan);
    for (int i = 0; i < plan->weights.count; i++)
        start_narrow(job, plan->weights.items[i]);
    mark_ports(job, plan);
    join_outputs_in_float(job, plan);
    unpack_states(plan);
    settle_plan(plan);
    link_points(plan);
    for (int i = 0; i < plan->points.count; i++)
        add_to_grid(job, plan->points.items[i]);
    for (int i = 0; i < plan->points.count; i++) {
        const Point *point = plan->points.items[i];
        if (!point->parent && is_grid_live(point->grid)) {
            point->grid->index = plan->grids.count;
            list_add(job->arena, &plan->grids, point->grid);
        }
    }
    return plan;
}

ElemType grid_type(const Grid *grid, Width width)
{
    return grid->port_type ? grid->port_type : width == IN_8_BITS ? TYPE_INT8 : TYPE_INT16;
}

/* 16 bits can spare some range for inputs that go beyond the samples. */
Encoding grid_encoding(const Grid *grid, ElemType type)
{
    const double headroom = 1.5, least_scale = 1e-30;
    bool is_wide = type == TYPE_INT16;
    Range r = is_wide ? grid->seen : grid->best;
    double lowest = (double)type_lowest(type), steps = (double)type_highest(type) - lowest;
    double reach = fmax(-r.low, r.high);

    if (grid->fixed && type == grid->fixed->type)
        return *grid->fixed;
    if (reach < least_scale)
        return (Encoding){type, (float)(1 / steps), 0};
    if (is_wide && grid->is_whole && reach <= -lowest)
        return (Encoding){type, 1, 0};
    if (is_wide || (grid->is_symmetric && is_signed(type)))
        return (Encoding){
            type, (float)((is_wide ? headroom : 1) * reach / (double)type_highest(type)), 0};

    double scale = grid->is_whole && r.high - r.low <= steps ? 1 : (r.high - r.low) / steps;
    return (Encoding){type, (float)scale, (int)rint(lowest - r.low / scale)};
}

Encoding point_encoding(const Point *point)
{
    const Grid *grid = point->grid;
    Encoding e = grid_encoding(grid, grid_type(grid, grid->precision.width));

    e.scale = (float)(e.scale * point->factor);
    return e;
}
