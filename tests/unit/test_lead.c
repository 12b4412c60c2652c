/* The lead of an output over its input, against a kernel that is followed step by step. */
#include "failing.h"
#include "plan/lead.h"

static Walk random_walk(unsigned *seed)
{
    Walk walk = {.rank = rand_r(seed) % 4,
                 .step_bytes = 1 + rand_r(seed) % 9,
                 .tile = 1 + rand_r(seed) % 4,
                 .ahead = rand_r(seed) % 8};
    int64_t steps = 1;

    for (int axis = 0; axis < walk.rank; axis++) {
        walk.axes[axis] = (WalkAxis){.count = rand_r(seed) % (rand_r(seed) % 2 ? 4 : 40),
                                     .stride = 1 + rand_r(seed) % 3,
                                     .before = rand_r(seed) % 40 - 4,
                                     .bytes = rand_r(seed) % (8 << 3 * (walk.rank - 1 - axis))};
        steps *= walk.axes[axis].count;
    }
    walk.output_bytes = max64(steps * walk.step_bytes - rand_r(seed) % walk.step_bytes, 0);
    return walk;
}

/* How far the writes get past the reads, at worst, over the steps from `axis` inwards. */
static int64_t overrun(const Walk *walk, int axis, int64_t step, int64_t read)
{
    int64_t written = (step / walk->tile * walk->tile + walk->ahead) * walk->step_bytes;

    if (axis == walk->rank)
        return min64(written, walk->output_bytes) - read;

    const WalkAxis *a = &walk->axes[axis];
    int64_t worst = 0;
    for (int64_t i = 0; i < a->count; i++)
        worst = max64(worst, overrun(walk, axis + 1, step * a->count + i,
                                     read + max64(i * a->stride - a->before, 0) * a->bytes));
    return worst;
}

static void the_lead_is_the_worst_overrun(void **state)
{
    unsigned seed = 1;

    (void)state;
    for (int i = 0; i < 20000; i++) {
        Walk walk = random_walk(&seed);
        assert_int_equal(least_lead(&walk), overrun(&walk, 0, 0, 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_lead_is_the_worst_overrun)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
