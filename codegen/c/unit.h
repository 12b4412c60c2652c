/* One generated C file as it grows: its names, its functions and its constant arrays. */
#ifndef C_UNIT_H
#define C_UNIT_H

#include <inttypes.h>
#include <stdio.h>

#include "base/table.h"
#include "ir/attributes.h"

typedef LIST(const char *) Strings;

typedef struct Array {
    const char *name;
    const Tensor *tensor;
    const char *layout; /* for its comment; may be NULL */
    bool is_aligned, is_in_rows;
    int64_t offset;           /* in a binary weights file */
    struct Array *same_bytes; /* an earlier one that differs only in type */
} Array;

typedef struct {
    const char *name;
    Text comment;
    const char *definition; /* from its parameter list on */
    const char *result;
    int calls;
} CFunction;

typedef struct {
    Context *context;
    Arena *arena;
    const char *macro_prefix;
    Table taken_names, name_counters;
    const char **symbol_code; /* by symbol index */
    LIST(Array *) arrays;
    Table arrays_by_content;
    int64_t array_bytes;
    LIST(CFunction *) functions; /* each after those that it calls */
    Table functions_by_text;
    Text helpers; /* functions that kernels share */
    Table helpers_by_text;
    Strings prototypes; /* of the user's functions */
    Table prototypes_by_function;
    int64_t assembly_stack_bytes; /* the most that a function in assembly takes */
} Unit;

/* names.c */
const char *unique_name(Unit *u, const char *wanted);
/* `stem` with the next number for it. */
const char *numbered_name(Unit *u, const char *stem);
/* `name` with anything that C forbids replaced. */
const char *c_identifier(Arena *arena, const char *name);
/* A name from the model, safe as a parameter, or with `keeps_case` as a field. */
const char *safe_identifier(Arena *arena, const char *name, bool keeps_case);
const char *upper_case(Arena *arena, const char *name);
/* Text from the model, safe inside a comment. */
const char *comment_text(Arena *arena, const char *text);
/* `opening` and then `list` with commas between, broken at column 100, and then `closing`. */
void write_list(Text *out, const char *opening, const Strings *list, const char *closing);

/* literals.c */
const char *literal(Arena *arena, ElemType type, Scalar value);
const char *status_macro(const Unit *u, Status status);
const char *status_meaning(Status status);

static inline const char *c_type(ElemType type)
{
    return type_info(type)->c_type;
}

/* arrays.c */
const char *string_literal(Arena *arena, const char *string);
/* C for the elements of an array like `wanted`. Equal contents are stored once. */
const char *add_array(Unit *u, Array wanted, bool is_in_source);
/* Goes before a file's arrays, if any is in rows: newer compilers warn of those. */
void allow_rows(Text *out);
/* Defines an array. `attributes` and `storage` go before it. */
void write_array(const Array *array, const char *storage, const char *attributes, Text *out,
                 FILE *stream);
/* As in "const float name[4]". */
const char *array_declaration(Arena *arena, const Array *array);
/* Defines an array that is none of the model's weights. Returns an expression for its elements. */
const char *write_data(const Tensor *t, const char *name, const char *attributes, Text *out,
                       FILE *stream);

/* runtime.c links the runtime to the code, as a linker would. */
/* The definitions that `code` names, from runtime_stub/ and from the instruction set's folder. */
const char *runtime_for(Context *context, const char *isa_folder, const char *code);
bool needs_libm(const char *code);

#endif
