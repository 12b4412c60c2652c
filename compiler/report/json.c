/* A summary as JSON, and as a page that draws that JSON. */
#include <math.h>

#include "report/documents.h"
#include "report/summary.h"

static void add_ports(const Summary *s, bool is_input, cJSON *array)
{
    const Interface *interface = &s->program->interface;
    const Values *values = is_input ? &interface->graph->inputs : &interface->graph->outputs;

    for (int i = 0; i < (is_input ? interface->inputs.count : interface->outputs.count); i++) {
        const Port *port = is_input ? &interface->inputs.items[i] : &interface->outputs.items[i];
        const Value *v = values->items[i];
        cJSON *object = add_object(array);

        cJSON_AddItemToObject(object, "name", name_json(s->arena, port_name(s->arena, port)));
        cJSON_AddStringToObject(object, "type", type_name(v->type));

        cJSON *shape = cJSON_AddArrayToObject(object, "shape");
        for (int axis = 0; axis < v->shape.rank; axis++)
            cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)dim_high(v->shape.dims[axis])));
        cJSON_AddBoolToObject(object, "varies", !shape_is_fixed(v->shape));
        cJSON_AddBoolToObject(object, "state", is_state(s->program, is_input, i));
        add_count(object, "bytes", most_bytes(v));
        if (port->hop) {
            add_count(object, "time_axis", port->time_axis);
            add_count(object, is_input ? "hop" : "delay", is_input ? port->hop : port->delay);
        }
        if (port->scale) {
            cJSON_AddNumberToObject(object, "scale", port->scale);
            add_count(object, "zero_point", port->zero_point);
        }
    }
}

static const char *ticks_key(const Summary *s)
{
    return s->measurement.counts_instructions ? "instructions" : "nanoseconds";
}

static void add_estimates(const Summary *s, cJSON *object, double cycles)
{
    if (has_cycles(s))
        cJSON_AddNumberToObject(object, "estimated_cycles", round(cycles));
    if (has_times(s))
        cJSON_AddNumberToObject(object, "estimated_seconds",
                                round(cycles) / (double)s->options->clock_hertz);
}

static void add_layer(const Summary *s, const LayerSummary *l, cJSON *object)
{
    add_count(object, "number", l - s->layers + 1);
    add_count(object, "depth", l->layer->depth);
    cJSON_AddItemToObject(object, "name", name_json(s->arena, l->name));
    cJSON_AddStringToObject(object, "operators", l->operators);
    cJSON_AddItemToObject(object, "output", name_json(s->arena, l->output));
    cJSON_AddStringToObject(object, "kernel", l->layer->plan->name);
    cJSON_AddBoolToObject(object, "tuned", l->layer->plan->is_tuned);
    cJSON_AddBoolToObject(object, "soft_float", runs_in_soft_float(l));

    cJSON *reads = cJSON_AddArrayToObject(object, "reads");
    for (int i = 0; i < l->reads.count; i++)
        cJSON_AddItemToArray(reads, cJSON_CreateNumber(l->reads.items[i]));
    add_count(object, "macs", l->macs);
    add_estimates(s, object, l->cycles);
    add_count(object, "weight_bytes", l->layer->weight_bytes);
    add_count(object, "live_bytes", l->live_bytes);
    if (s->measurement.place)
        add_count(object, ticks_key(s), l->ticks);
}

/* For each step, the number of its layer, or else of the next. */
static const int *layer_numbers(const Summary *s, int steps)
{
    int *numbers = NEW_ARRAY(s->arena, int, steps + 1), step = 0, last = 0;

    for (int i = 0; i < s->layer_count; i += 1 + s->layers[i].layer->inner_count)
        for (last = i + 1; step <= s->layers[i].layer->step; step++)
            numbers[step] = last;
    while (step <= steps)
        numbers[step++] = last;
    return numbers;
}

static void add_memories(const Summary *s, cJSON *root)
{
    int count = s->program->settings.placement.banks.count;
    cJSON *array = count ? cJSON_AddArrayToObject(root, "memories") : NULL;

    for (int i = 0; i < count; i++) {
        const Bank *bank = &s->program->plan->banks.items[i];
        cJSON *object = add_object(array);
        cJSON_AddStringToObject(object, "name", bank->option->name);
        cJSON_AddStringToObject(object, "section", bank->option->section);
        add_count(object, "bytes", bank->bytes);
        add_count(object, "capacity", bank->option->bytes);
    }
}

static void add_buffers(const Summary *s, cJSON *array)
{
    const MemoryPlan *plan = s->program->plan;
    int steps = plan->graph->nodes.count;
    const int *numbers = layer_numbers(s, steps);

    for (int i = 0; i < plan->buffers.count; i++) {
        const Buffer *b = plan->buffers.items[i];
        if (b->home != HOME_ARENA || !b->is_used || !b->bytes)
            continue;

        cJSON *object = add_object(array);
        const Bank *bank = bank_at(plan, b->offset);
        if (bank->option)
            cJSON_AddStringToObject(object, "memory", bank->option->name);
        add_count(object, "offset", b->offset - bank->start);
        add_count(object, "bytes", b->bytes);
        add_count(object, "first_layer", numbers[min64(max64(b->first, 0), steps)]);
        add_count(object, "last_layer", numbers[min64(max64(b->last, 0), steps)]);
        cJSON_AddBoolToObject(object, "scratch", !b->value);
    }
}

static void add_totals(const Summary *s, cJSON *root)
{
    const Program *p = s->program;
    const Measurement *m = &s->measurement;

    add_count(root, "macs", s->macs);
    add_estimates(s, root, s->cycles);
    add_count(root, "weight_bytes", p->weight_bytes);
    add_count(root, "code_bytes", s->sizes.code);
    cJSON_AddBoolToObject(root, "code_is_estimate", !s->sizes.board);
    add_count(root, "flash_bytes", s->sizes.flash);
    add_count(root, "arena_bytes", p->arena_bytes);
    add_count(root, "state_bytes", p->state_bytes);
    add_count(root, "io_bytes", p->io_bytes);
    add_count(root, "ram_bytes", s->sizes.ram);
    add_count(root, "peak_layer", s->peak);
    if (s->options->max_ram)
        add_count(root, "max_ram_bytes", s->options->max_ram);
    if (s->options->max_flash)
        add_count(root, "max_flash_bytes", s->options->max_flash);
    if (!m->place)
        return;
    cJSON_AddItemToObject(root, "measured_with", name_json(s->arena, m->place));
    add_count(root, ticks_key(s), m->ticks);
    if (m->counts_instructions) {
        add_count(root, "other_instructions", m->other_ticks);
        add_count(root, "stack_bytes", m->stack_bytes);
    } else {
        add_count(root, "median_nanoseconds", m->median_ticks);
        add_count(root, "runs", m->runs);
    }
}

static void add_obstacles(const Summary *s, cJSON *array)
{
    const Interface *interface = &s->program->interface;

    for (int i = 0; i < interface->obstacles.count; i++) {
        const Obstacle *obstacle = &interface->obstacles.items[i];
        cJSON *object = add_object(array);
        cJSON_AddItemToObject(object, "node", name_json(s->arena, obstacle->origin->name));
        cJSON_AddItemToObject(object, "operator", name_json(s->arena, obstacle->origin->op_type));
        cJSON_AddStringToObject(object, "reason", obstacle->reason);
    }
}

const char *summary_json(const Summary *s)
{
    cJSON *root = new_document(s->arena);

    cJSON_AddItemToObject(root, "model", name_json(s->arena, s->program->settings.model_name));
    cJSON_AddStringToObject(root, "target", s->program->settings.target->name);
    cJSON_AddStringToObject(root, "optimize", s->goal);
    add_totals(s, root);
    add_ports(s, true, cJSON_AddArrayToObject(root, "inputs"));
    add_ports(s, false, cJSON_AddArrayToObject(root, "outputs"));
    if (s->program->interface.stream_kind)
        add_obstacles(s, cJSON_AddArrayToObject(root, "recomputed"));

    cJSON *layers = cJSON_AddArrayToObject(root, "layers");
    for (int i = 0; i < s->layer_count; i++)
        add_layer(s, &s->layers[i], add_object(layers));
    add_memories(s, root);
    add_buffers(s, cJSON_AddArrayToObject(root, "buffers"));
    return document_text(s->arena, root);
}

const char *summary_html(const Summary *s)
{
    return page_of(s->arena, "compiler/report/pages/summary.html.in", summary_json(s));
}
