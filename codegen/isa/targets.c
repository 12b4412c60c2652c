#include "isa/targets.h"

/* The last column names NAME_isa, which isa/NAME/isa.c defines. Of those that run on this machine,
 * `native` takes the last. */
// clang-format off
#define TARGETS(X)                                                \
    X("generic",    "any C99 compiler",               generic)    \
    X("x86-avx2",   "x86-64 with AVX2, FMA and F16C", avx2)       \
    X("x86-avx512", "x86-64 with AVX-512",            avx512)     \
    X("aarch64",    "64-bit Arm with NEON",           neon)       \
    X("cortex-m0",  "Armv6-M",                        armv6m)     \
    X("cortex-m4",  "Armv7E-M with DSP",              armv7em)    \
    X("cortex-m7",  "Armv7E-M with DSP",              armv7em)    \
    X("cortex-m33", "Armv8-M with DSP",               armv7em)    \
    X("cortex-m55", "Armv8.1-M with Helium",          helium)     \
    X("rv32imc",    "32-bit RISC-V with multiply",    rv32)
// clang-format on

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
