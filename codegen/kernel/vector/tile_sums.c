#include "kernel/vector/tile_sums.h"

const char *vector_column(const TileSums *t, const char *j)
{
    return sum_of(t->kernel, t->column, times(t->kernel, j, dim(t->kernel->isa->lanes)));
}

const char *vector_lanes(const TileSums *t, const char *j)
{
    int last = t->panels->vectors - 1;
    const char *lanes = lanes_in_use(t->kernel, t->panels, t->column, last);
    int64_t number;

    if (read_integer(j, &number))
        return number == last ? lanes : NULL;
    return lanes ? format(t->kernel->arena, "(%s < %d ? OX_VF_LANES : %s)", j, last, lanes) : NULL;
}

static void call_load_bias(void *data, Text *out, const char *const *arguments)
{
    const TileSums *t = data;
    const char *index = sum_of(t->kernel, t->first_bias, vector_column(t, arguments[1]));

    text_line(out, "ox_vf %s = %s;", arguments[0],
              load_floats_at(t->kernel, "bias", index, vector_lanes(t, arguments[1])));
}

void set_up_tile_sums(TileSums *t, bool has_epilogue)
{
    Kernel *k = t->kernel;

    kernel_int(k, "HEIGHT", t->height);
    kernel_int(k, "VECTORS", t->panels->vectors);
    kernel_int(k, "HAS_BIAS", t->first_bias != NULL);
    kernel_int(k, "HAS_LONG_EPILOGUE", has_epilogue && has_long_epilogue(k));
    kernel_callback(k, "load_bias", call_load_bias, t);
}
