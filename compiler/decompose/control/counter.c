/* A condition that compares a counter with a bounded end gives the loop a bound. The bound only
 * sizes memory and is checked at run time, so a counter that wraps gives a status, not a fault. */
#include "decompose/control/counter.h"

#include "decompose/core/decomposer.h"
#include "ir/estimate.h"

enum { MOST_VISITS = 256 };

typedef struct {
    Op *op;
    const OnnxGraph *body;
    int visits_left;
    bool is_exact; /* whether every test so far is one whose steps are certain */
} CounterSearch;

/* In step i, a number lies within [low, high] + i * rate. */
typedef struct {
    double low, high, rate;
} Course;

static bool is_made_by(const OnnxValue *value, const char *operators)
{
    const OnnxNode *node = value->producer;

    return node && !*node->domain && !node->function && is_one_of(node->origin.op_type, operators);
}

static Estimate estimate_of(const CounterSearch *s, const OnnxValue *value)
{
    const Value *v = s->op->decomposer->bindings[value->id].tensor;

    return v ? estimate(v, ANY_ELEMENT) : (Estimate){.low = -INFINITY, .high = INFINITY};
}

static const OnnxValue *behind_copies(const OnnxValue *value)
{
    while (is_made_by(value, "Identity Cast Reshape Squeeze Unsqueeze"))
        value = node_input(value->producer, 0);
    return value;
}

/* Follows sums with constants back to their start, and adds the constants to *offset. */
static const OnnxValue *behind_offsets(const CounterSearch *s, const OnnxValue *value,
                                       double *offset)
{
    while (is_made_by(value = behind_copies(value), "Add Sub")) {
        const OnnxNode *node = value->producer;
        Estimate a = estimate_of(s, node_input(node, 0)), b = estimate_of(s, node_input(node, 1));
        bool adds = is_made_by(value, "Add"), is_second = b.low == b.high;
        if (!is_second && (!adds || a.low != a.high))
            break;
        *offset += !is_second ? a.low : adds ? b.low : -b.low;
        value = node_input(node, !is_second);
    }
    return value;
}

static Course course_of(const CounterSearch *s, const OnnxValue *value)
{
    double offset = 0;
    const OnnxValue *start = behind_offsets(s, value, &offset);

    if (start == s->body->inputs.items[0])
        return (Course){offset, offset, 1};
    for (int k = 2; k < s->body->inputs.count; k++) {
        double rate = 0;
        if (start == s->body->inputs.items[k] &&
            behind_offsets(s, s->body->outputs.items[k - 1], &rate) == start) {
            Estimate first = estimate_of(s, node_input(s->op->node, k));
            return (Course){first.low + offset, first.high + offset, rate};
        }
    }

    Estimate any = estimate_of(s, value);
    return (Course){any.low, any.high, 0};
}

/* The steps up to and including the first in which a < b, or a <= b, fails. */
static double steps_while_below(Course a, Course b, bool may_be_equal)
{
    double rate = a.rate - b.rate, steps = (b.high - a.low) / rate;

    if (!(rate > 0) || isnan(steps))
        return INFINITY;
    if (rate != floor(rate)) /* a float counter gathers rounding errors */
        steps = steps * 1.01 + 1;
    return fmax(may_be_equal ? floor(steps) + 1 : ceil(steps), 0) + 1;
}

/* a != b ends a count by ones that starts on the right side. */
static double steps_while_unequal(Course a, Course b)
{
    if (a.rate - b.rate == 1 && a.low <= b.high)
        return steps_while_below(a, b, false);
    return b.rate - a.rate == 1 && b.low <= a.high ? steps_while_below(b, a, false) : INFINITY;
}

/* Whether a counter might wrap or be rounded on its way to a test. */
static bool has_narrow_numbers(const OnnxGraph *body)
{
    for (int i = 0; i < body->nodes.count; i++) {
        const OnnxNode *node = body->nodes.items[i];
        const OnnxValue *from = node_input(node, 0),
                        *to = node->outputs.count ? node->outputs.items[0] : NULL;
        if (from && to && is_made_by(to, "Cast Add Sub") && from->type.elem != TYPE_BOOL &&
            type_bits(to->type.elem) < 32)
            return true;
    }
    return false;
}

/* Whole numbers this small come through any wide type unchanged. */
static bool is_certain(Course c)
{
    enum { LARGEST_END = 2048 };

    return c.low == c.high && c.low == floor(c.low) && c.rate == floor(c.rate) && c.low >= 0 &&
           c.low <= LARGEST_END;
}

static double unknown_steps(CounterSearch *s)
{
    s->is_exact = false;
    return INFINITY;
}

/* The steps that a loop can take which goes on while `test` is `truth`. */
static double steps_while(CounterSearch *s, const OnnxValue *test, bool truth)
{
    test = behind_copies(test);
    if (--s->visits_left < 0)
        return unknown_steps(s);
    if (test == s->body->inputs.items[1] && truth)
        return INFINITY; /* the condition that started this step */
    if (is_made_by(test, "Not"))
        return steps_while(s, node_input(test->producer, 0), !truth);
    if (!is_made_by(test, "And Or Equal Less LessOrEqual Greater GreaterOrEqual"))
        return unknown_steps(s);

    const OnnxValue *left = node_input(test->producer, 0), *right = node_input(test->producer, 1);
    if (is_made_by(test, "And Or")) {
        double first = steps_while(s, left, truth), second = steps_while(s, right, truth);
        return is_made_by(test, "And") == truth ? fmin(first, second) : fmax(first, second);
    }

    Course a = course_of(s, left), b = course_of(s, right);
    bool may_be_equal = is_made_by(test, "LessOrEqual GreaterOrEqual") == truth;
    double steps = is_made_by(test, "Equal") ? (truth ? INFINITY : steps_while_unequal(a, b))
                   : is_made_by(test, "Less LessOrEqual") == truth
                       ? steps_while_below(a, b, may_be_equal)
                       : steps_while_below(b, a, may_be_equal);

    s->is_exact &= is_certain(a) && is_certain(b) && isfinite(steps);
    return steps;
}

CountedSteps steps_by_counter(Op *op, const OnnxGraph *body)
{
    CounterSearch s = {op, body, MOST_VISITS, !has_narrow_numbers(body)};
    double steps = steps_while(&s, body->outputs.items[0], true);

    return steps < INT32_MAX ? (CountedSteps){(int64_t)steps, s.is_exact} : (CountedSteps){0};
}
