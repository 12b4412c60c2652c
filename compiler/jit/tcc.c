/* Compiling in memory with libtcc. */
#include <libtcc.h>
#include <math.h>
#include <string.h>

#include "c/libm.h"
#include "jit/jit.h"

#define DECLARE_UNARY(name) "double " #name "(double); float " #name "f(float);\n"
#define DECLARE_BINARY(name) "double " #name "(double, double); float " #name "f(float, float);\n"

/* All that generated code takes from the standard headers. */
static const char prelude[] =
    "#define " NO_INCLUDES_MACRO "\n"
    "typedef signed char int8_t; typedef unsigned char uint8_t;\n"
    "typedef short int16_t; typedef unsigned short uint16_t;\n"
    "typedef int int32_t; typedef unsigned uint32_t;\n"
    "typedef long long int64_t; typedef unsigned long long uint64_t;\n"
    "typedef unsigned long size_t, uintptr_t; typedef long ptrdiff_t, intptr_t;\n"
    "#define NULL ((void *)0)\n"
    "#define INT32_MAX 2147483647\n#define INT32_MIN (-INT32_MAX - 1)\n"
    "#define INT64_MAX 9223372036854775807ll\n#define INT64_MIN (-INT64_MAX - 1)\n"
    "#define INFINITY (1.0f / 0.0f)\n#define NAN (0.0f / 0.0f)\n"
    "void *memcpy(void *, const void *, size_t); void *memmove(void *, const void *, size_t);\n"
    "void *memset(void *, int, size_t); int memcmp(const void *, const void *, "
    "size_t);\n" LIBM_UNARY(DECLARE_UNARY) LIBM_BINARY(DECLARE_BINARY);

/* What libtcc's code expects from its support library. */
static float u64_to_float(uint64_t x)
{
    return (float)x;
}

static double u64_to_double(uint64_t x)
{
    return (double)x;
}

static uint64_t float_to_u64(float x)
{
    return (uint64_t)x;
}

static uint64_t double_to_u64(double x)
{
    return (uint64_t)x;
}

typedef void (*AnyFunction)(void);

#define SYMBOL(name) {#name, (AnyFunction)(name)},
#define BOTH_SYMBOLS(name) SYMBOL(name) SYMBOL(name##f)

static const struct {
    const char *name;
    AnyFunction function;
} symbols[] = {{"__floatundisf", (AnyFunction)u64_to_float},
               {"__floatundidf", (AnyFunction)u64_to_double},
               {"__fixunssfdi", (AnyFunction)float_to_u64},
               {"__fixunsdfdi", (AnyFunction)double_to_u64},
               SYMBOL(memcpy) SYMBOL(memmove) SYMBOL(memset) SYMBOL(memcmp) LIBM_UNARY(BOTH_SYMBOLS)
                   LIBM_BINARY(BOTH_SYMBOLS)};

static void add_symbols(TCCState *state)
{
    static const float negative_zero = -0.0f;
    static const double wide_negative_zero = -0.0;

    for (int i = 0; i < COUNT_OF(symbols); i++) {
        void *address;
        memcpy(&address, &symbols[i].function, sizeof address);
        tcc_add_symbol(state, symbols[i].name, address);
    }
    tcc_add_symbol(state, "__mzerosf", &negative_zero);
    tcc_add_symbol(state, "__mzerodf", &wide_negative_zero);
}

typedef struct {
    char text[512];
} FirstError;

static void keep_first_error(void *data, const char *message)
{
    FirstError *error = data;

    if (!*error->text)
        snprintf(error->text, sizeof error->text, "%s", message);
}

static void delete_state(void *state)
{
    tcc_delete(state);
}

static int relocate(TCCState *state)
{
#ifdef TCC_RELOCATE_AUTO
    return tcc_relocate(state, TCC_RELOCATE_AUTO);
#else
    return tcc_relocate(state);
#endif
}

Entry load_timed_with_tcc(Context *context, const Program *program, Timing timing)
{
    enum { MOST_STATIC_BYTES = 1 << 30 };
    Text source = new_text(context->arena);
    FirstError *error = NEW(context->arena, FirstError);

    if (program->arena_bytes + program->weight_bytes > MOST_STATIC_BYTES)
        fail(context,
             "its arena and weights are over libtcc's limit of 1 GiB\nhelp: pass --cc gcc");
    if (timing == TIME_LAYERS)
        text_line(&source, "#define %s", profile_macro(program));
    text_printf(&source, "%s%s", prelude, program_header(program));
    write_source(program, &source, NULL);
    text_add(&source, uniform_entry(program, timing));

    TCCState *state = tcc_new();
    ASSERT(context, state != NULL);
    arena_defer(context->arena, delete_state, state);
    tcc_set_error_func(state, error, keep_first_error);
    tcc_set_options(state, "-nostdlib -nostdinc -Wall -Werror");
    tcc_set_output_type(state, TCC_OUTPUT_MEMORY);
    add_symbols(state);
    if (tcc_compile_string(state, source.data) || relocate(state))
        fail(context,
             "internal error: libtcc refused the generated code: %s\n"
             "help: please report this, with the model if you can",
             error->text);
    arena_release(context->arena, source.data, source.capacity);

    void *address = tcc_get_symbol(state, "onnxc_entry");
    Entry entry;
    memcpy(&entry, &address, sizeof entry);
    return entry;
}

Entry load_with_tcc(Context *context, const Program *program)
{
    return load_timed_with_tcc(context, program, TIME_NOTHING);
}
