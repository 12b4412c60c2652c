/* Fills in templates of C.
 *
 *     ${N * 4 + j}          a variable, or an integer expression: + - * / % == != < <= > >= ! && ||
 *     %for j in NR          repeats up to %end, for j from 0 to NR - 1
 *     %if N % 4             with %elif, %else and %end
 *     %loop i to N          a loop in C, up to %end; if it has one turn, ${i} is a number instead.
 *                           In full: %loop i from FIRST to END by STEP unroll MOST
 *     %define tap(i, j)     names the lines up to %end, for this template to %call
 *     %call store(y, acc)   writes such lines, or has a callback write some;
 *                           commas at the top level separate its arguments
 *     %steps f to N by W    calls f(start, W) for each whole step below N, and f(start, rest) after
 *     %with assembly        hands the lines up to %end to a callback, as its argument
 *     %# remark             is dropped
 *
 * A variable may hold C text, such as a run-time size. Arithmetic on text gives text, and only
 * numbers can decide a %for or an %if. */
#ifndef C_TEMPLATER_H
#define C_TEMPLATER_H

#include "base/context.h"
#include "base/table.h"

/* Writes whole lines to `out`, whose indent is that of the %call. A NULL follows the last
 * argument. */
typedef void (*TemplateCallback)(void *data, Text *out, const char *const *arguments);

typedef struct {
    Context *context;
    bool unrolls; /* whether %loop heeds its `unroll` */
    Table variables;
} Templater;

void set_int_variable(Templater *t, const char *name, int64_t number);
/* Text that spells an integer counts as that number. */
void set_text_variable(Templater *t, const char *name, const char *text);
void set_callback(Templater *t, const char *name, TemplateCallback callback, void *data);

bool read_integer(const char *text, int64_t *number);
/* Asks the C compiler to unroll the next loop: all of a short one, and part of a long one. */
void unroll_loop(const Templater *t, Text *out, const char *turns, int64_t most);
/* Adds out->indent to each line. `title` names the template in errors. */
void render_template(Templater *t, const char *title, const char *source, Text *out);

#endif
