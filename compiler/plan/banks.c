/* Banks of memory lie end to end in the arena's offsets, and no buffer crosses from one to the
 * next. So the packer needs only to know where they meet. */
#include "plan/plan.h"

void add_banks(MemoryPlan *plan, const BankOptions *options, int alignment)
{
    Arena *arena = plan->graph->module->arena;
    int64_t start = 0;

    for (int i = 0; i < options->count; i++) {
        const BankOption *option = &options->items[i];
        list_add(arena, &plan->banks,
                 ((Bank){option, format(arena, "_%s", option->name), start, 0}));
        start += option->bytes / alignment * alignment;
    }
}

const Bank *bank_at(const MemoryPlan *plan, int64_t offset)
{
    static const Bank whole_arena = {.suffix = ""};

    for (int i = plan->banks.count - 1; i >= 0; i--)
        if (plan->banks.items[i].start <= offset)
            return &plan->banks.items[i];
    return &whole_arena;
}

void measure_banks(MemoryPlan *plan, int alignment)
{
    if (!plan->banks.count)
        list_add(plan->graph->module->arena, &plan->banks, *bank_at(plan, 0));
    for (int i = 0; i < plan->buffers.count; i++) {
        const Buffer *b = plan->buffers.items[i];
        Bank *bank = &plan->banks.items[bank_at(plan, b->offset) - plan->banks.items];
        if (b->home == HOME_ARENA && b->is_used)
            bank->bytes =
                max64(bank->bytes, round_up(b->offset + b->bytes - bank->start, alignment));
    }
}

int64_t bank_excess(const MemoryPlan *plan)
{
    const Bank *last = &plan->banks.items[plan->banks.count - 1];

    return last->option ? max64(last->bytes - last->option->bytes, 0) : 0;
}
