/* Outputs that the next call takes as inputs.
 *
 * A call reads the state where it lies, computes the next one in the arena, and copies that over
 * once nothing can fail. A size that differs between the two, such as a cache's length, is kept
 * with them. */
#include "program/emitter.h"

static EntryPort *find_port(const Emitter *e, const char *name, bool is_input)
{
    const char *side = is_input ? "input" : "output";
    Text names = new_text(e->arena);

    for (int i = 0; i < e->ports.count; i++) {
        EntryPort *p = &e->ports.items[i];
        if (p->is_input != is_input || p->port->holder != HOLDS_TENSOR || p->partner)
            continue;
        if (streq(p->port->name, name))
            return p;
        text_join(&names, ", ", quoted(e->arena, p->port->name));
    }
    fail(e->module->context,
         "--state can't take %s as its %s\n"
         "help: write INPUT=OUTPUT; the tensors left as %ss are: %s",
         quoted(e->arena, name), side, side, names.length ? names.data : "none");
}

const StateSize *state_size(const Emitter *e, const Symbol *symbol)
{
    for (int i = 0; i < e->state_sizes.count; i++)
        if (e->state_sizes.items[i].symbol == symbol)
            return &e->state_sizes.items[i];
    return NULL;
}

static void find_changing_sizes(Emitter *e, Shape now, Shape next)
{
    for (int axis = 0; now.rank == next.rank && axis < now.rank; axis++) {
        const Symbol *symbol = dim_symbol(now.dims[axis]);
        if (!symbol || dim_equal(now.dims[axis], next.dims[axis]) || state_size(e, symbol))
            continue;
        list_add(e->arena, &e->state_sizes, ((StateSize){symbol, next.dims[axis]}));
        if (symbol->low)
            report(e->module->context, SEVERITY_WARNING,
                   "after a reset, the state holds zeros for a %s of %" PRId64
                   "\nhelp: for an empty one, pass --dim %s=0..%" PRId64,
                   quoted(e->arena, symbol->name), symbol->low, quoted(e->arena, symbol->name),
                   symbol->high);
    }
}

static void check_pair(const Emitter *e, const EntryPort *input)
{
    const Value *now = input->value, *next = input->partner->value;
    Shape wanted = now->shape;

    for (int axis = 0; axis < wanted.rank; axis++) {
        const StateSize *size = state_size(e, dim_symbol(wanted.dims[axis]));
        wanted.dims[axis] = size ? size->next : wanted.dims[axis];
    }
    if (now->type != next->type || !shape_equal(wanted, next->shape))
        fail(e->module->context,
             "output %s is %s, so it can't be the next %s, which is %s\n"
             "help: check --state; for a cache that grows, give a range, as in --dim past=0..127",
             quoted(e->arena, input->partner->port->name),
             type_text(e->arena, next->type, next->shape), quoted(e->arena, input->port->name),
             type_text(e->arena, now->type, now->shape));
}

static bool is_state_input(const EntryPort *p)
{
    return p->is_input && p->partner;
}

/* Never zero, since C has no empty arrays. */
static int64_t field_bytes(const EntryPort *input)
{
    return max64(max64(most_bytes(input->value), most_bytes(input->partner->value)),
                 type_bytes(input->value->type, 1));
}

/* As a compiler lays the fields out, where each number is aligned to its size. */
static int64_t measure_state(const Emitter *e)
{
    int64_t bytes = (int64_t)sizeof(int32_t) * e->state_sizes.count, alignment = bytes ? 4 : 1;

    for (const EntryPort *p = e->ports.items; p < e->ports.items + e->ports.count; p++) {
        if (!is_state_input(p))
            continue;

        int64_t unit = is_string(p->value->type) ? 1 : type_bytes(p->value->type, 1);
        bytes = round_up(bytes, unit) + field_bytes(p);
        alignment = max64(alignment, unit);
    }
    return round_up(bytes, alignment);
}

void find_states(Emitter *e)
{
    const PairOptions *states = &e->program->settings.states;

    for (int i = 0; i < states->count; i++) {
        EntryPort *input = find_port(e, states->items[i].left, true);
        EntryPort *output = find_port(e, states->items[i].right, false);
        input->partner = output;
        output->partner = input;
        find_changing_sizes(e, input->value->shape, output->value->shape);
    }
    for (int i = 0; i < e->ports.count; i++)
        if (is_state_input(&e->ports.items[i]))
            check_pair(e, &e->ports.items[i]);
    e->program->state_bytes = measure_state(e);
}

bool is_state(const Program *program, bool is_input, int index)
{
    int first = is_input ? 0 : program->interface.graph->inputs.count;

    return program->emitter->ports.items[first + index].partner != NULL;
}

void load_state(const Emitter *e, Text *out)
{
    for (int i = 0; i < e->state_sizes.count; i++) {
        const Symbol *symbol = e->state_sizes.items[i].symbol;
        const char *field = e->symbol_fields[symbol->index];
        text_line(out, "if (state->%s < %" PRId64 ")", field, symbol->low);
        text_line(out, "    return %s;", status_macro(e->unit, STATUS_BAD_DIMENSION));
        text_line(out, "if (state->%s > %" PRId64 ")", field, symbol->high);
        text_line(out, "    return %s;", status_macro(e->unit, STATUS_NO_CAPACITY));
        text_line(out, "%s = state->%s;", e->unit->symbol_code[symbol->index], field);
    }
}

void store_state(const Emitter *e, Text *out)
{
    for (const EntryPort *p = e->ports.items; p < e->ports.items + e->ports.count; p++) {
        if (!is_state_input(p))
            continue;

        const Value *next = p->partner->value;
        Dim bits = dim_times(element_count(next->shape), type_bits(next->type));
        text_line(out, "memcpy(state->%s, memory + %" PRId64 ", %s%s);", p->name,
                  place_of(e->program->plan, next).buffer->offset, is_fixed(bits) ? "" : "(size_t)",
                  dim_code(e->arena, dim_ceil_div(bits, dim(8)), e->unit->symbol_code));
    }
    for (int i = 0; i < e->state_sizes.count; i++) {
        const StateSize *size = &e->state_sizes.items[i];
        text_line(out, "state->%s = %s;", e->symbol_fields[size->symbol->index],
                  dim_code(e->arena, size->next, e->unit->symbol_code));
    }
}

void declare_state(const Emitter *e, Text *out)
{
    text_line(out,
              "/* What one call leaves for the next. A call that fails does not change it. */");
    text_line(out, "typedef struct {");
    for (int i = 0; i < e->state_sizes.count; i++) {
        const Symbol *symbol = e->state_sizes.items[i].symbol;
        text_line(out, "    int32_t %s; /* a call takes %" PRId64 " to %" PRId64 " */",
                  e->symbol_fields[symbol->index], symbol->low, symbol->high);
    }
    for (const EntryPort *p = e->ports.items; p < e->ports.items + e->ports.count; p++)
        if (is_state_input(p))
            text_line(out, "    %s %s[%" PRId64 "]; /* %s */", public_type(e, p->value->type),
                      p->name, field_bytes(p) / type_bytes(p->value->type, 1),
                      comment_text(e->arena, type_text(e->arena, p->value->type, p->value->shape)));
    text_line(out, "} %s_state;\n", e->program->settings.prefix);
}

/* A quantised state stands for zeros when it holds its zero point. */
static void write_nonzero_starts(const Emitter *e, Text *out)
{
    for (int i = 0; i < e->state_sizes.count; i++) {
        const Symbol *symbol = e->state_sizes.items[i].symbol;
        if (symbol->low)
            text_line(out, "    state->%s = %" PRId64 ";", e->symbol_fields[symbol->index],
                      symbol->low);
    }
    for (const EntryPort *p = e->ports.items; p < e->ports.items + e->ports.count; p++) {
        ElemType type = p->value->type;
        if (!is_state_input(p) || !p->port->zero_point)
            continue;

        Tensor *unit = new_tensor(e->arena, type, SHAPE(dim(max64(8 / type_bits(type), 1))));
        for (int64_t i = 0; i < tensor_count(unit); i++)
            set_int(unit, i, p->port->zero_point);
        text_line(out, "    for (int i = 0; i < %" PRId64 "; i++)",
                  field_bytes(p) / tensor_bytes(unit));
        text_line(out, "        state->%s[i] = %" PRId64 ";", p->name,
                  is_packed(type) ? *(const uint8_t *)unit->data : p->port->zero_point);
    }
}

bool state_starts_as_zeros(const Emitter *e)
{
    Text starts = new_text(e->arena);

    write_nonzero_starts(e, &starts);
    return !starts.length;
}

void define_reset(const Emitter *e, Text *out)
{
    text_line(out, "    memset(state, 0, sizeof *state);");
    write_nonzero_starts(e, out);
}
