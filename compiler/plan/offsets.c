/* Packs buffers into the arena: first fit in several orders, and then a search for anything
 * smaller.
 *
 * First fit suffers where outputs overwrite inputs, since such a chain creeps downward. The search
 * starts each buffer as high as it can go, and backtracks. */
#include <stdlib.h>
#include <string.h>

#include "plan/plan.h"

typedef struct Slot {
    Buffer *buffer;
    LIST(struct Slot *) neighbours;
    int64_t offset; /* negative until placed */
    bool is_apart;
} Slot;

/* The offsets strictly between `low` and `high` are taken. */
typedef struct {
    int64_t low, high;
} Obstacle;

typedef struct {
    MemoryPlan *plan;
    Slot **slots;
    int count, alignment;
    Obstacle *obstacles; /* room for any one slot's */
} Packer;

static int compare(int64_t a, int64_t b, int otherwise)
{
    return a == b ? otherwise : a < b ? -1 : 1;
}

static int earliest_first(const void *left, const void *right)
{
    const Slot *a = *(Slot *const *)left, *b = *(Slot *const *)right;

    /* Ties are broken, so that the result does not depend on qsort. */
    return compare(a->buffer->first, b->buffer->first,
                   compare(b->buffer->bytes, a->buffer->bytes, a->buffer->id - b->buffer->id));
}

/* An output goes below the input that it overwrites, so a chain packs best from its end. */
static int latest_first(const void *left, const void *right)
{
    const Slot *a = *(Slot *const *)left, *b = *(Slot *const *)right;

    return compare(b->buffer->last, a->buffer->last, earliest_first(right, left));
}

static int largest_first(const void *left, const void *right)
{
    const Slot *a = *(Slot *const *)left, *b = *(Slot *const *)right;

    return compare(b->buffer->bytes, a->buffer->bytes, latest_first(left, right));
}

static int busiest_first(const void *left, const void *right)
{
    const Buffer *a = (*(Slot *const *)left)->buffer, *b = (*(Slot *const *)right)->buffer;
    double excess = a->cycles / (double)a->bytes - b->cycles / (double)b->bytes;

    return excess > 0 ? -1 : excess < 0 ? 1 : latest_first(left, right);
}

static int lowest_first(const void *left, const void *right)
{
    return compare(((const Obstacle *)left)->low, ((const Obstacle *)right)->low, 0);
}

/* Packing takes time in proportion to the square of the buffers that are alive at once. In a crowd,
 * those that live longest get memory of their own instead, and go after the slots left to pack.
 * `slots` must be sorted by their first steps, and stay so. Returns how many are left. */
static int thin_out(Arena *arena, Slot **slots, int count)
{
    enum { MOST_ALIVE = 128 };
    Slot *alive[MOST_ALIVE + 1], **apart = NEW_ARRAY(arena, Slot *, count);
    int alive_count = 0, kept = 0;

    for (int i = 0; i < count; i++) {
        int longest = 0;
        alive[alive_count++] = slots[i];
        for (int k = alive_count - 1; k >= 0; k--)
            if (alive[k]->buffer->last < slots[i]->buffer->first)
                alive[k] = alive[--alive_count];
        if (alive_count <= MOST_ALIVE)
            continue;
        for (int k = 1; k < alive_count; k++)
            longest = alive[k]->buffer->last > alive[longest]->buffer->last ? k : longest;
        alive[longest]->is_apart = true;
        alive[longest] = alive[--alive_count];
    }
    for (int i = 0; i < count; i++) {
        if (slots[i]->is_apart)
            apart[i - kept] = slots[i];
        else
            slots[kept++] = slots[i];
    }
    memcpy(slots + kept, apart, (size_t)(count - kept) * sizeof(Slot *));
    return kept;
}

/* `slots` must be sorted by their first steps. */
static void find_neighbours(Arena *arena, Slot **slots, int count)
{
    for (int i = 0; i < count; i++) {
        for (int j = i + 1; j < count && slots[j]->buffer->first <= slots[i]->buffer->last; j++) {
            list_add(arena, &slots[i]->neighbours, slots[j]);
            list_add(arena, &slots[j]->neighbours, slots[i]);
        }
    }
}

static Lead lead_over(const Buffer *output, const Buffer *input)
{
    Lead lead = {.bytes = output->bytes};

    for (int i = 0; input->last == output->first && i < output->overlaps.count; i++) {
        Overlap overlap = output->overlaps.items[i];
        if (overlap.input == input && overlap.lead.bytes < lead.bytes)
            lead = overlap.lead;
    }
    return lead;
}

/* The offsets that a placed buffer denies to `buffer`: one range, or two around an exact fit. */
static int add_obstacles(const Buffer *buffer, const Slot *placed, Obstacle *obstacles)
{
    Lead before = lead_over(buffer, placed->buffer), after = lead_over(placed->buffer, buffer);
    int64_t low = placed->offset - before.bytes, high = placed->offset + after.bytes;

    if (!before.is_exact && !after.is_exact) {
        obstacles[0] = (Obstacle){low, high};
        return 1;
    }
    obstacles[0] = (Obstacle){placed->offset - buffer->bytes, before.is_exact ? low : high};
    obstacles[1] = (Obstacle){obstacles[0].high, placed->offset + placed->buffer->bytes};
    return 2;
}

/* Lowest first. Returns how many. */
static int find_obstacles(const Packer *p, const Slot *slot)
{
    int count = 0;

    for (int i = 1; i < p->plan->banks.count; i++) {
        int64_t start = p->plan->banks.items[i].start;
        p->obstacles[count++] = (Obstacle){start - slot->buffer->bytes, start};
    }
    for (int i = 0; i < slot->neighbours.count; i++)
        if (slot->neighbours.items[i]->offset >= 0)
            count += add_obstacles(slot->buffer, slot->neighbours.items[i], &p->obstacles[count]);
    qsort(p->obstacles, (size_t)count, sizeof(Obstacle), lowest_first);
    return count;
}

static int64_t first_fit(const Packer *p, const Slot *slot, int64_t offset)
{
    int count = find_obstacles(p, slot);

    for (int i = 0; i < count && p->obstacles[i].low < offset; i++)
        if (p->obstacles[i].high > offset)
            offset = round_up(p->obstacles[i].high, p->alignment);
    return offset;
}

/* The highest end of a gap that the slot fits, below `ceiling`; negative if there is none. */
static int64_t next_position(const Packer *p, const Slot *slot, int64_t arena_bytes,
                             int64_t ceiling)
{
    int count = find_obstacles(p, slot);
    int64_t highest = arena_bytes - slot->buffer->bytes, low = 0, best = -1;

    for (int i = 0; i <= count && low < ceiling; i++) {
        int64_t high = i < count ? min64(p->obstacles[i].low, highest) : highest;
        if (low <= high) {
            high -= high % p->alignment;
            best = high < ceiling ? high : low;
        }
        if (i < count && p->obstacles[i].high > low)
            low = round_up(p->obstacles[i].high, p->alignment);
    }
    return best;
}

static void clear_offsets(const Packer *p)
{
    for (int i = 0; i < p->count; i++)
        p->slots[i]->offset = -1;
}

static bool search(const Packer *p, int64_t arena_bytes)
{
    enum { MOST_RETREATS = 2000 };
    int at = 0;

    clear_offsets(p);
    for (int retreats = 0; at >= 0 && at < p->count && retreats < MOST_RETREATS;) {
        Slot *slot = p->slots[at];
        slot->offset =
            next_position(p, slot, arena_bytes, slot->offset < 0 ? INT64_MAX : slot->offset);
        retreats += slot->offset < 0;
        at += slot->offset < 0 ? -1 : 1;
    }
    return at == p->count;
}

static void keep_if_smaller(const Packer *p)
{
    int64_t end = 0;

    for (int i = 0; i < p->count; i++)
        end = max64(end, round_up(p->slots[i]->offset + p->slots[i]->buffer->bytes, p->alignment));
    if (end >= p->plan->arena_bytes)
        return;
    p->plan->arena_bytes = end;
    for (int i = 0; i < p->count; i++)
        p->slots[i]->buffer->offset = p->slots[i]->offset;
}

/* Bisects the arena's size, until what is left to gain is slight. */
static void tighten(const Packer *p, int64_t too_small)
{
    enum { SLIGHT_SHARE = 512 };

    for (;;) {
        int64_t gap = p->plan->arena_bytes - too_small;
        int64_t trial = too_small + gap / 2 / p->alignment * p->alignment;
        if (trial <= too_small || gap < p->plan->arena_bytes / SLIGHT_SHARE)
            return;
        if (search(p, trial))
            keep_if_smaller(p);
        else
            too_small = trial;
    }
}

static void pack_in_order(const Packer *p, int (*order)(const void *, const void *))
{
    qsort(p->slots, (size_t)p->count, sizeof(Slot *), order);
    clear_offsets(p);
    for (int i = 0; i < p->count; i++)
        p->slots[i]->offset = first_fit(p, p->slots[i], 0);
    keep_if_smaller(p);
}

/* Moves what it can of the best packing into faster banks. */
static void promote(const Packer *p)
{
    qsort(p->slots, (size_t)p->count, sizeof(Slot *), busiest_first);
    for (int i = 0; i < p->count; i++)
        p->slots[i]->offset = p->slots[i]->buffer->offset;
    for (int i = 0; i < p->count; i++) {
        Slot *slot = p->slots[i];
        int64_t offset = first_fit(p, slot, 0);
        if (offset < bank_at(p->plan, slot->offset)->start)
            slot->buffer->offset = slot->offset = offset;
    }
}

/* The first bank is the fastest, so where there is room the busiest buffers choose first. */
static void pack(const Packer *p, int64_t largest)
{
    const Bank *last = bank_at(p->plan, INT64_MAX);

    if (p->plan->banks.count > 1) {
        pack_in_order(p, busiest_first);
        if (p->plan->arena_bytes <= last->start + last->option->bytes)
            return;
    }
    pack_in_order(p, largest_first);
    pack_in_order(p, latest_first);
    pack_in_order(p, earliest_first);
    tighten(p, round_up(largest, p->alignment) - p->alignment);
    if (p->plan->banks.count > 1)
        promote(p);
}

void assign_offsets(MemoryPlan *plan, int alignment)
{
    Arena *arena = plan->graph->module->arena;
    Packer p = {plan, NEW_ARRAY(arena, Slot *, plan->buffers.count), 0, alignment,
                NEW_ARRAY(arena, Obstacle, 2 * plan->buffers.count + plan->banks.count)};
    int64_t largest = 0;

    for (int i = 0; i < plan->buffers.count; i++) {
        Buffer *buffer = plan->buffers.items[i];
        for (int b = 0; b < 2 && buffer->bodies[b]; b++) {
            assign_offsets(buffer->bodies[b], alignment);
            buffer->bytes = max64(buffer->bytes, buffer->bodies[b]->arena_bytes);
            require_storable(plan->graph->module, TYPE_UINT8, SHAPE(dim(buffer->bytes)));
        }
        if (buffer->home == HOME_ARENA && buffer->is_used && buffer->bytes) {
            p.slots[p.count++] = arena_copy(arena, &(Slot){.buffer = buffer}, 1, sizeof(Slot));
            largest = max64(largest, buffer->bytes);
        }
    }
    qsort(p.slots, (size_t)p.count, sizeof(Slot *), earliest_first);

    int count = p.count;
    p.count = thin_out(arena, p.slots, count);
    find_neighbours(arena, p.slots, p.count);
    plan->arena_bytes = INT64_MAX;
    pack(&p, largest);
    for (int i = p.count; i < count; i++) {
        p.slots[i]->buffer->offset = first_fit(&p, p.slots[i], plan->arena_bytes);
        plan->arena_bytes =
            round_up(p.slots[i]->buffer->offset + p.slots[i]->buffer->bytes, alignment);
    }
    measure_banks(plan, alignment);
    verify_plan(plan);
}
