/* What one call leaves for the next.
 *
 * A call changes nothing that the state holds until nothing more can fail. A state that grows in
 * place has room after what it holds, where the call adds to it. Any other is computed in the
 * arena, and copied at the end. */
#include "program/emitter.h"

static Graph *main_graph(const Emitter *e)
{
    return e->program->interface.graph;
}

static EntryPort *port_at(const Emitter *e, bool is_input, int index)
{
    return &e->ports.items[is_input ? index : e->program->interface.inputs.count + index];
}

static bool is_internal(const Emitter *e, const State *state)
{
    return state->input >= e->program->interface.inputs.count;
}

void name_states(Emitter *e)
{
    const Graph *g = main_graph(e);

    e->state_fields = NEW_ARRAY(e->arena, const char *, g->states.count);
    for (int i = 0; i < g->states.count; i++) {
        const State *state = &g->states.items[i];
        if (is_internal(e, state)) {
            e->state_fields[i] = numbered_name(e->unit, "history");
            continue;
        }

        EntryPort *input = port_at(e, true, state->input),
                  *output = port_at(e, false, state->output);
        input->partner = output;
        output->partner = input;
        e->state_fields[i] = input->name;
    }
}

static ElemType field_type(const Emitter *e, const State *state)
{
    return main_graph(e)->inputs.items[state->input]->type;
}

/* Never zero, since C has no empty arrays. */
static int64_t field_bytes(const Emitter *e, const State *state)
{
    const Graph *g = main_graph(e);
    int64_t bytes = place_of(e->program->plan, g->inputs.items[state->input]).buffer->bytes;

    return max64(max64(bytes, most_bytes(g->outputs.items[state->output])),
                 type_bytes(field_type(e, state), 1));
}

/* As a compiler lays the fields out, where each number is aligned to its size. */
int64_t measure_state(const Emitter *e)
{
    const Graph *g = main_graph(e);
    int64_t bytes = (int64_t)sizeof(int32_t) * g->counters.count, alignment = bytes ? 4 : 1;

    for (int i = 0; i < g->states.count; i++) {
        ElemType type = field_type(e, &g->states.items[i]);
        int64_t unit = is_string(type) ? 1 : type_bytes(type, 1);
        bytes = round_up(bytes, unit) + field_bytes(e, &g->states.items[i]);
        alignment = max64(alignment, unit);
    }
    return max64(round_up(bytes, alignment), has_state(e));
}

bool copies_state(const Emitter *e)
{
    const Graph *g = main_graph(e);

    for (int i = 0; i < g->states.count; i++) {
        const Value *next = g->outputs.items[g->states.items[i].output];
        if (place_of(e->program->plan, next).buffer->home == HOME_ARENA)
            return true;
    }
    return false;
}

bool is_state(const Program *program, bool is_input, int index)
{
    return port_at(program->emitter, is_input, index)->partner != NULL;
}

void load_state(const Emitter *e, Text *out)
{
    for (int i = 0; i < main_graph(e)->counters.count; i++) {
        const Symbol *symbol = main_graph(e)->counters.items[i].symbol;
        const char *field = e->symbol_fields[symbol->index];
        text_line(out, "if (state->%s < %" PRId64 ")", field, symbol->low);
        text_line(out, "    return %s;", status_macro(e->unit, STATUS_BAD_DIMENSION));
        text_line(out, "if (state->%s > %" PRId64 ")", field, symbol->high);
        text_line(out, "    return %s;", status_macro(e->unit, STATUS_NO_CAPACITY));
        text_line(out, "%s = state->%s;", e->unit->symbol_code[symbol->index], field);
    }
    if (has_state(e) && !main_graph(e)->states.count)
        text_line(out, "(void)state;");
}

static const char *byte_count(const Emitter *e, const Value *v)
{
    Dim bits = dim_times(element_count(v->shape), type_bits(v->type));

    return format(e->arena, "%s%s", is_fixed(bits) ? "" : "(size_t)",
                  dim_code(e->arena, dim_ceil_div(bits, dim(8)), e->unit->symbol_code));
}

/* In whole steps where it can, since a small C library's memmove copies single bytes. */
static void move_up(const Emitter *e, const char *field, const Value *next, Dim offset, Text *out)
{
    enum { SHORTEST_STEP_BYTES = 16 };
    int64_t count = most_elements(next->shape), step = min64(offset.constant, count);

    if (!is_fixed(offset) || !shape_is_fixed(next->shape) ||
        type_bytes(next->type, step) < SHORTEST_STEP_BYTES) {
        text_line(out, "memmove(state->%s, state->%s + %s, %s);", field, field,
                  dim_code(e->arena, offset, e->unit->symbol_code), byte_count(e, next));
        return;
    }
    text_line(out, "for (int i = 0; i < %" PRId64 "; i += %" PRId64 ")", count / step * step, step);
    text_line(out, "    memcpy(state->%s + i, state->%s + i + %" PRId64 ", %" PRId64 ");", field,
              field, offset.constant, type_bytes(next->type, step));
    if (count % step)
        text_line(out, "memcpy(state->%s + %" PRId64 ", state->%s + %" PRId64 ", %" PRId64 ");",
                  field, count / step * step, field, count / step * step + offset.constant,
                  type_bytes(next->type, count % step));
}

void store_state(const Emitter *e, Text *out)
{
    const Graph *g = main_graph(e);

    for (int i = 0; i < g->states.count; i++) {
        const Value *next = g->outputs.items[g->states.items[i].output];
        Place place = place_of(e->program->plan, next);
        if (place.buffer->home == HOME_ARENA)
            text_line(out, "memcpy(state->%s, %s, %s);", e->state_fields[i],
                      arena_address(e->program->plan, "memory", place.buffer, 0),
                      byte_count(e, next));
        else if (!dim_is(place.offset, 0))
            move_up(e, e->state_fields[i], next, place.offset, out);
    }
    for (int i = 0; i < g->counters.count; i++)
        text_line(out, "state->%s = %s;", e->symbol_fields[g->counters.items[i].symbol->index],
                  dim_code(e->arena, g->counters.items[i].next, e->unit->symbol_code));
}

void declare_state(const Emitter *e, Text *out)
{
    const Graph *g = main_graph(e);

    text_line(out,
              "/* What one call leaves for the next. One that fails changes only spare room. */");
    text_line(out, "typedef struct {");
    for (int i = 0; i < g->counters.count; i++) {
        const Symbol *symbol = g->counters.items[i].symbol;
        text_line(out, "    int32_t %s; /* a call takes %" PRId64 " to %" PRId64 " */",
                  e->symbol_fields[symbol->index], symbol->low, symbol->high);
    }
    for (int i = 0; i < g->states.count; i++) {
        const Value *v = g->inputs.items[g->states.items[i].input];
        text_line(out, "    %s %s[%" PRId64 "]; /* %s%s */", public_type(e, v->type),
                  e->state_fields[i], field_bytes(e, &g->states.items[i]) / type_bytes(v->type, 1),
                  comment_text(e->arena, type_text(e->arena, v->type, v->shape)),
                  field_bytes(e, &g->states.items[i]) > most_bytes(v) ? ", and room to grow" : "");
    }
    if (!g->states.count)
        text_line(out, "    char unused; /* no layer looks back */");
    text_line(out, "} %s_state;\n", e->program->settings.prefix);
}

static bool starts_as_zeros(const State *state)
{
    for (int64_t i = 0; state->start && i < tensor_bytes(state->start); i++)
        if (((const char *)state->start->data)[i])
            return false;
    return true;
}

bool state_starts_as_zeros(const Emitter *e)
{
    const Graph *g = main_graph(e);

    for (int i = 0; i < g->counters.count; i++)
        if (g->counters.items[i].symbol->low)
            return false;
    for (int i = 0; i < g->states.count; i++)
        if (!starts_as_zeros(&g->states.items[i]))
            return false;
    return true;
}

static void write_start(const Emitter *e, const State *state, const char *field, Text *starts,
                        Text *out)
{
    const Tensor *start = state->start;
    int64_t bytes = field_bytes(e, state), step = min64(tensor_bytes(start), bytes);

    if (step == 1) {
        text_line(out, "    memset(state->%s, %d, %" PRId64 ");", field,
                  *(const uint8_t *)start->data, bytes);
        return;
    }

    const char *pattern =
        write_data(start, format(e->arena, "ox_start_%s", field), "", starts, NULL);
    text_line(out, "    ox_repeat(state->%s, %" PRId64 ", %s, %" PRId64 ");", field, bytes, pattern,
              step);
}

void define_reset(const Emitter *e, const char *signature, Text *out)
{
    const Graph *g = main_graph(e);
    Text starts = new_text(e->arena), body = new_text(e->arena);

    for (int i = 0; i < g->counters.count; i++) {
        const Symbol *symbol = g->counters.items[i].symbol;
        text_line(&body, "    state->%s = %" PRId64 ";", e->symbol_fields[symbol->index],
                  symbol->low);
    }
    for (int i = 0; i < g->states.count; i++) {
        if (starts_as_zeros(&g->states.items[i]))
            text_line(&body, "    memset(state->%s, 0, sizeof state->%s);", e->state_fields[i],
                      e->state_fields[i]);
        else
            write_start(e, &g->states.items[i], e->state_fields[i], &starts, &body);
    }
    text_line(out, "\n%s\n{\n%s%s}", signature, text_string(&starts),
              state_starts_as_zeros(e) ? "    memset(state, 0, sizeof *state);\n" : body.data);
}
