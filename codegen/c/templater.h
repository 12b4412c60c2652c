/* Fills in templates of C. It substitutes, repeats, branches and calls back; nothing more.
 *
 *     ${N * 4 + j}          a variable, or an integer expression: + - * / % == != < <= > >= ! && ||
 *     %for j in NR          repeats up to %end, for j from 0 to NR - 1
 *     %if N % 4             with %elif, %else and %end
 *     %call store(y, acc)   has a callback write lines here;
 *                           commas at the top level separate its arguments
 *     %# remark             is dropped
 *
 * A variable may hold C text, such as a run-time size. Arithmetic on text gives text, and only
 * numbers can decide a %for or an %if. */
#ifndef TEMPLATER_TEMPLATER_H
#define TEMPLATER_TEMPLATER_H

#include "base/context.h"
#include "base/table.h"

/* Writes whole lines to `out`, whose indent is that of the %call. */
typedef void (*TemplateCallback)(void *data, Text *out, const char *const *arguments, int count);

typedef struct {
    Context *context;
    Table variables;
} Templater;

void set_int_variable(Templater *t, const char *name, int64_t number);
void set_text_variable(Templater *t, const char *name, const char *text);
void set_callback(Templater *t, const char *name, TemplateCallback callback, void *data);

/* Adds out->indent to each line. `title` names the template in errors. */
void render_template(Templater *t, const char *title, const char *source, Text *out);

#endif
