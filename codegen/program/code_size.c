/* A guess at the size of the machine code, from the C alone. The figures are fitted to small models
 * as gcc -O2 builds them for Cortex-M and RV32. */
#include <stdlib.h>
#include <string.h>

#include "kernels/product/float/tunings.h"
#include "program/emitter.h"

enum {
    INSTRUCTION_BYTES = 4,
    OPERATOR_BYTES = 4,
    MEMCPY_BYTES = 1000,
    LIBM_BYTES = 1000,
    SOFT_FLOAT_BYTES = 3500,
};

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

/* Past the #endif of the #else at `line`: a target builds its tuned code, and not the twin. */
static const char *skip_twin(const char *line)
{
    for (int depth = 1; *line && depth; line = next_line(line))
        depth += starts_with(line, "#if") - starts_with(line, "#endif");
    return line;
}

static int64_t count_operators(const char *line)
{
    int64_t count = 0;

    for (; *line && *line != '\n'; line++)
        count += strchr("[(+*<", *line) != NULL;
    return count;
}

static int64_t own_bytes(const char *code)
{
    static const char repeat[] = "\".rept ";
    int64_t bytes = 0, repeats = 1;

    for (const char *line = code; *line;
         line = starts_with(line, "#else") ? skip_twin(line) : next_line(line)) {
        const char *start = line + strspn(line, " ");
        if (starts_with(start, repeat))
            repeats = strtol(start + strlen(repeat), NULL, 10);
        else if (starts_with(start, "\".endr"))
            repeats = 1;
        else if (*start == '"')
            bytes += INSTRUCTION_BYTES * repeats;
        else if (!starts_with(start, "/*") && !starts_with(start, "* "))
            bytes += OPERATOR_BYTES * count_operators(start);
    }
    return bytes;
}

int64_t estimate_code_bytes(const Program *program)
{
    const Emitter *e = program->emitter;
    int64_t bytes = own_bytes(e->code);

    if (mentions(e->code, "memcpy") || mentions(e->code, "memset"))
        bytes += MEMCPY_BYTES;
    if (strstr(e->preamble, "<math.h>"))
        bytes += LIBM_BYTES;
    if (program->settings.target->floats == &soft_floats && mentions(e->code, "float"))
        bytes += SOFT_FLOAT_BYTES;
    return round_up(bytes, 100);
}
