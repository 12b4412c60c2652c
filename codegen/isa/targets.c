#include "isa/targets.h"

#include <string.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#define DECLARE(name, summary, isa) extern const Isa isa##_isa;
#define ROW(name, summary, set) {name, summary, .isa = &set##_isa},

TARGETS(DECLARE) // NOLINT(readability-redundant-declaration): targets share instruction sets

const Target targets[] = {TARGETS(ROW){0}};

static const Isa plain_isa = {.folder = "none", .alignment = 16};
const Target plain_target = {"generic", .isa = &plain_isa};

bool x86_has_extension(X86Extension bit)
{
    unsigned eax = 0;

#if defined(__x86_64__)
    unsigned unused;
    __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused);
#endif
    return eax >> bit & 1;
}

/* Whether `word` is all that `text` has before any +. */
static bool starts_with_part(const char *text, const char *word)
{
    return starts_with(text, word) && strcspn(text, "+") == strlen(word);
}

const Target *find_base_target(const char *name)
{
    bool is_native = starts_with_part(name, "native");
    const Target *found = is_native ? targets : NULL;

    for (const Target *target = targets; target->name; target++)
        if (starts_with_part(name, target->name) ||
            (is_native && target->isa->runs_here && target->isa->runs_here()))
            found = target;
    return found;
}

int feature_count(const Isa *isa)
{
    int count = 0;

    while (isa->features && isa->features[count].name)
        count++;
    return count;
}

static bool gains_here(const Feature *feature)
{
    return feature->runs_here() && !(feature->is_slow_here && feature->is_slow_here());
}

static unsigned unnamed_features(const Isa *isa, bool is_native)
{
    unsigned features = 0;

    for (int i = 0; i < feature_count(isa); i++)
        if (is_native ? gains_here(&isa->features[i]) : isa->features[i].is_default)
            features |= 1u << i;
    return features;
}

/* Returns false if there is no such feature. */
static bool switch_feature(Target *target, const char *part)
{
    bool is_off = starts_with(part, "no");

    for (int i = 0; i < feature_count(target->isa); i++) {
        if (starts_with_part(is_off ? part + 2 : part, target->isa->features[i].name)) {
            target->features = is_off ? target->features & ~(1u << i) : target->features | 1u << i;
            return true;
        }
    }
    return false;
}

static void apply_features(Arena *arena, Target *target)
{
    Isa *isa = arena_copy(arena, target->isa, 1, sizeof *isa);

    for (int i = 0; i < feature_count(isa); i++) {
        const Feature *feature = &isa->features[i];
        bool is_on = has_feature(target, i);
        if (is_on)
            feature->set_traits(isa);
        if (is_on != feature->is_default)
            target->name = format(arena, "%s+%s%s", target->name, is_on ? "" : "no", feature->name);
    }
    target->isa = isa;
}

const Target *find_target(Arena *arena, const char *name)
{
    const Target *base = find_base_target(name);

    if (!base)
        return NULL;

    Target *target = arena_copy(arena, base, 1, sizeof *base);
    target->features = unnamed_features(base->isa, starts_with_part(name, "native"));
    for (const char *plus = strchr(name, '+'); plus; plus = strchr(plus + 1, '+'))
        if (!switch_feature(target, plus + 1))
            return NULL;
    apply_features(arena, target);
    return target;
}
