/* Along an axis, how far the writes get past the reads is a line that repeats with each tile, and
 * bends twice: where the padding ends, and where the last of the output is written. So it peaks
 * within a tile of a bend or an end, and the positions between need no visit. */
#include "plan/lead.h"

int64_t bytes_apart(ElemType type, Dim stride)
{
    return stride.constant * type_bits(type) / 8;
}

static int64_t next_position(const Walk *walk, int axis, int64_t position)
{
    const WalkAxis *a = &walk->axes[axis];
    int64_t bend = a->before / a->stride, ahead = walk->ahead + 1;

    for (int inner = axis + 1; inner < walk->rank; inner++)
        ahead = ceil_div(ahead, max64(walk->axes[inner].count, 1));
    if (++position < walk->tile)
        return position;

    int64_t near_the_end = a->count - ahead - walk->tile;
    return max64(position, position > bend + walk->tile ? near_the_end
                                                        : min64(bend - walk->tile, near_the_end));
}

/* `step` and `read` are where the outer axes have got to. */
static int64_t worst_overrun(const Walk *walk, int axis, int64_t step, int64_t read)
{
    if (axis == walk->rank) {
        int64_t written = step - step % walk->tile + walk->ahead;
        return min64(written * walk->step_bytes, walk->output_bytes) - read;
    }

    const WalkAxis *a = &walk->axes[axis];
    int64_t worst = 0;
    for (int64_t i = 0; i < a->count; i = next_position(walk, axis, i)) {
        int64_t offset = max64(i * a->stride - a->before, 0) * a->bytes;
        worst = max64(worst, worst_overrun(walk, axis + 1, step * a->count + i, read + offset));
    }
    return worst;
}

int64_t least_lead(const Walk *walk)
{
    return worst_overrun(walk, 0, 0, 0);
}
