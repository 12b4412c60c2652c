/* A template's variables and expressions; for templater/ alone. */
#ifndef C_EVALUATE_H
#define C_EVALUATE_H

#include "c/templater.h"

typedef struct {
    int64_t number;
    const char *text; /* NULL for a number */
    TemplateCallback callback;
    void *data;
    const char *bare; /* the text without its brackets, if it is a sum or a product */
    bool is_product;
} Variable;

/* A place in a template, for errors. */
typedef struct {
    Templater *templater;
    const char *title;
    int line;
} Site;

Variable evaluate_expression(const Site *site, const char *expression);
const char *variable_text(Arena *arena, Variable variable);
_Noreturn void template_error(const Site *site, const char *problem, const char *subject);

#endif
