#include "c/templater.h"
#include "fixture.h"

static void bracket(void *data, Text *out, const char *const *arguments)
{
    (void)data;
    for (int i = 0; arguments[i]; i++)
        text_line(out, "<%s>", arguments[i]);
}

typedef struct {
    Fixture *f;
    const char *source;
    Text out;
} Job;

static void render_job(void *data)
{
    Job *job = data;
    Templater t = {.context = &job->f->context};

    set_int_variable(&t, "N", 3);
    set_text_variable(&t, "rows", "sizes->seq");
    set_callback(&t, "each", bracket, NULL);
    render_template(&t, "test", job->source, &job->out);
}

/* NULL if the template is refused. */
static const char *render(void **state, const char *source)
{
    Job job = {*state, source, new_text(&((Fixture *)*state)->arena)};

    return attempt(&job.f->context, render_job, &job) ? text_string(&job.out) : NULL;
}

static void computes_with_c_precedence(void **state)
{
    assert_string_equal(render(state, "${1 + N * 4 - 8 / 3} ${(N + 1) % 3} ${N > 2 && !(N == 4)}"),
                        "11 1 1\n");
}

static void keeps_run_time_sizes_as_text(void **state)
{
    assert_string_equal(render(state, "${rows * N} ${rows * 1 + 0}"),
                        "(sizes->seq * 3) sizes->seq\n");
    assert_string_equal(render(state, "x[${rows * N - (rows + 1)}] = ${(rows + 1) * N};"),
                        "x[sizes->seq * 3 - (sizes->seq + 1)] = (sizes->seq + 1) * 3;\n");
    assert_string_equal(render(state, "x[${rows + (1 - N)}] = ${rows - -N};"),
                        "x[sizes->seq - 2] = sizes->seq + 3;\n");
}

static void repeats_and_branches(void **state)
{
    assert_string_equal(render(state,
                               "%# dropped\n%for i in N\n%if i == 0\nfirst\n%elif i == 1\nsecond\n"
                               "%else\n  last ${i}\n%end\n%end\n"),
                        "first\nsecond\n  last 2\n");
}

static void splits_arguments_at_the_top_level(void **state)
{
    assert_string_equal(render(state, "  %call each(y[f(a, ${N})], b)"), "  <y[f(a, 3)]>\n  <b>\n");
}

static void writes_a_loop_unless_it_has_one_turn_or_none(void **state)
{
    assert_string_equal(render(state, "%loop i to rows\n    y[${i * N}];\n%end\n"),
                        "for (int i = 0; i < sizes->seq; i++) {\n    y[i * 3];\n}\n");
    assert_string_equal(render(state, "%loop i from 2 to N\n    y[${i * N}];\n%end\n"), "y[6];\n");
    assert_string_equal(render(state, "%loop i from N to N\n    y[${i}];\n%end\nz"), "z\n");
}

static void steps_through_whole_parts_and_then_the_rest(void **state)
{
    assert_string_equal(
        render(state, "%define f(c, count)\n${c} ${count}\n%end\n%steps f to 7 by N"),
        "for (int c = 0; c < 6; c += 3) {\n    c 3\n}\n{\n    6 1\n}\n");
}

static void refuses_broken_templates(void **state)
{
    const char *broken[] = {"${missing}",     "${N",      "%if N\n",  "%end\n",
                            "%if rows\n%end", "${N / 0}", "%call N()"};

    for (int i = 0; i < COUNT_OF(broken); i++)
        assert_null(render(state, broken[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(computes_with_c_precedence),
        FIXTURE_TEST(keeps_run_time_sizes_as_text),
        FIXTURE_TEST(repeats_and_branches),
        FIXTURE_TEST(splits_arguments_at_the_top_level),
        FIXTURE_TEST(writes_a_loop_unless_it_has_one_turn_or_none),
        FIXTURE_TEST(steps_through_whole_parts_and_then_the_rest),
        FIXTURE_TEST(refuses_broken_templates),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
