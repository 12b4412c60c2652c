#include "isa/targets.h"

#define DECLARE(name, summary, isa) extern const Isa isa##_isa;
#define ROW(name, summary, isa) {name, summary, &isa##_isa},

TARGETS(DECLARE) // NOLINT(readability-redundant-declaration): targets share instruction sets

const Target targets[] = {TARGETS(ROW){0}};

static const Isa plain_isa = {.folder = "none", .alignment = 16};
const Target plain_target = {"generic", .isa = &plain_isa};

const Target *find_target(const char *name)
{
    const Target *found = streq(name, "native") ? targets : NULL;

    for (const Target *target = targets; target->name; target++)
        if (streq(target->name, name) ||
            (streq(name, "native") && target->isa->runs_here && target->isa->runs_here()))
            found = target;
    return found;
}
