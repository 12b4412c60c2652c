/* A context and a module for each test, with messages kept for the test to look at. */
#ifndef TESTS_UNIT_FIXTURE_H
#define TESTS_UNIT_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#undef fail /* ours takes a context */

#include "ir/graph.h"

typedef struct {
    Arena arena;
    Options options;
    KnownFiles files;
    Context context;
    Module *m;
    Text messages;
} Fixture;

static inline void keep_message(void *listener, Severity severity, const char *message)
{
    (void)severity;
    text_line(&((Fixture *)listener)->messages, "%s", message);
}

static inline int set_up(void **state)
{
    Fixture *f = calloc(1, sizeof *f);

    if (!f)
        return -1;
    f->context = (Context){&f->arena, &f->options, .deliver = keep_message, .listener = f,
                           .files = &f->files};
    f->files = (KnownFiles){.arena = &f->arena};
    f->messages = new_text(&f->arena);
    f->m = new_module(&f->context);
    *state = f;
    return 0;
}

static inline int tear_down(void **state)
{
    Fixture *f = *state;

    arena_free(&f->arena);
    free(f);
    return 0;
}

#define FIXTURE_TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

#endif
