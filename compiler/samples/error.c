#include "samples/error.h"

#include <math.h>

static double element(const Tensor *t, int64_t i)
{
    return t->type == TYPE_FLOAT32 ? ((const float *)t->data)[i] : tensor_number(t, i);
}

void add_error(Error *e, const Tensor *exact, const Tensor *got)
{
    int64_t count = tensor_count(exact), given = tensor_count(got);

    for (int64_t i = 0; i < count; i++) {
        double x = element(exact, i), error = (i < given ? element(got, i) : 0) - x,
               before = e->mean;
        if (!(fabs(x) < 1e30)) /* a mask's stand-in for infinity is no signal */
            continue;
        e->mean += (x - before) / ++e->count;
        e->spread += (x - before) * (x - e->mean);
        e->noise += error * error;
    }
}

double signal_power(const Error *e)
{
    return e->spread + e->count * e->mean * e->mean;
}
