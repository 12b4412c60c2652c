#include "driver/eval/gains.h"

#include <math.h>

enum { FEWEST_FOR_A_GAIN = 16 }; /* elements in a channel; fewer would have their noise fitted */

void add_products(Arena *arena, Gains *gains, const Tensor *exact, const Tensor *got, int axis)
{
    Shape shape = exact->shape;
    int64_t channels = shape.dims[axis].constant, count = tensor_count(exact);
    int64_t stride = most_elements(sub_shape(shape, axis + 1, shape.rank));

    if (!gains->products) {
        gains->channels = channels;
        gains->products = NEW_ARRAY(arena, Products, channels);
    }
    gains->varies |= channels != gains->channels;
    for (int64_t start = 0; !gains->varies && start < count; start += stride) {
        Products *p = &gains->products[start / stride % channels];
        for (int64_t i = start; i < start + stride; i++) {
            double x = tensor_number(exact, i), y = tensor_number(got, i);
            *p = (Products){p->exact + x * x, p->both + x * y, p->got + y * y};
        }
    }
}

double noise_after_gains(const Gains *gains, const Error *error)
{
    double noise = 0;

    if (!gains->products || gains->varies ||
        error->count < FEWEST_FOR_A_GAIN * (double)gains->channels)
        return INFINITY;
    for (const Products *p = gains->products; p < gains->products + gains->channels; p++)
        noise += p->exact - (p->both > 0 ? p->both * p->both / p->got : 0);
    return isnan(noise) ? INFINITY : fmax(noise, 0);
}
