#include "driver/cases/slots.h"

#include "frontend/data/data_file.h"
#include "samples/paths.h"

/* Returns the other files. A name that two files have says nothing about either. */
static Paths fill_by_name(Context *context, Slot *slots, int count, Paths files)
{
    Arena *arena = context->arena;
    const char **names = NEW_ARRAY(arena, const char *, files.count);
    Table free_slots = {0}, seen = {0}, repeated = {0};
    Paths others = {0};

    for (int i = count - 1; i >= 0; i--)
        if (!slots[i].path)
            table_set(arena, &free_slots, slots[i].name, &slots[i]);
    for (int i = 0; i < files.count; i++) {
        Format kind = parse_data_path(arena, files.items[i]).format;
        bool may_be_named = kind == FORMAT_PB || kind == FORMAT_OTHER;
        names[i] = may_be_named ? stored_name(context, files.items[i]) : "";
        table_set(arena, table_get(&seen, names[i]) ? &repeated : &seen, names[i], names[i]);
    }
    for (int i = 0; i < files.count; i++) {
        Slot *slot = table_get(&repeated, names[i]) ? NULL : table_get(&free_slots, names[i]);
        if (slot)
            slot->path = files.items[i];
        else
            list_add(arena, &others, files.items[i]);
    }
    return others;
}

Paths fill_slots(Context *context, Slot *slots, int count, Paths files)
{
    Paths rest = fill_by_name(context, slots, count, files);
    bool *is_chosen = NEW_ARRAY(context->arena, bool, count);
    int unplaced = rest.count;

    for (Need need = NEED_REQUIRED; need < NEED_COUNT; need++) {
        for (int i = 0; i < count && unplaced; i++) {
            if (!slots[i].path && slots[i].need == need) {
                is_chosen[i] = true;
                unplaced--;
            }
        }
    }
    for (int i = 0; i < count; i++) {
        if (is_chosen[i]) {
            slots[i].path = *rest.items++;
            rest.count--;
        }
    }
    return rest;
}
