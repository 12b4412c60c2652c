/* Depthwise convolutions: a block of channels in each vector, for a few neighbouring pixels. */
#include <stdlib.h>

#include "kernel/vector/filters.h"

enum { MOST_UNROLLED_COLUMNS = 7 };

bool is_simd_depthwise(const Node *n, const void *traits)
{
    return is_simd_layer(n, traits) && is_depthwise(n);
}

/* How many neighbouring pixels can pass for one, to fill a block. */
static int64_t pixels_per_block(const Kernel *k, const Bands *b)
{
    const LayerAxis *columns = &b->sweep.columns;
    int64_t count = block_size(k) / b->channels;

    return count * b->channels == block_size(k) && columns->stride == 1 &&
                   dim_is(dim_mod(columns->outputs, dim(count)), 0)
               ? count
               : 1;
}

/* [block][tap][channel], less their zero points. The channels repeat to fill the last block. */
static Tensor *pack_blocks(const Kernel *k, const IntegerLayer *layer, ElemType type)
{
    int64_t block = block_size(k), channels = layer->groups * layer->filters;
    int64_t padded = round_up(channels, block);
    Tensor *packed = new_tensor(k->arena, type, SHAPE(dim(padded * layer->taps)));

    for (int64_t c = 0; c < padded; c++)
        for (int64_t tap = 0; tap < layer->taps; tap++)
            set_int(packed, (c - c % block) * layer->taps + tap * block + c % block,
                    layer_weight(layer, c % channels, tap));
    return packed;
}

/* The pixels in the tile that ends a line: 1, as often as needed, where that is not known. */
static int64_t last_tile(const Bands *b, bool runs_down, int64_t joined, int64_t tile)
{
    Dim length = runs_down ? b->sweep.rows.outputs : b->sweep.columns.outputs;

    if (!is_fixed(length) || (runs_down && b->rows < length.constant && b->rows % tile))
        return tile > 1;
    return length.constant / joined % tile;
}

static void call_tiles(void *kernel, Text *out, const char *const *arguments, int count)
{
    (void)count;
    kernel_int(kernel, "TILE", strtol(arguments[0], NULL, 10));
    kernel_render_into(kernel, "kernels/depthwise/simd_tiles.c.in", out);
}

void write_simd_depthwise(Kernel *k)
{
    const SimdTraits *traits = k->traits;
    IntegerLayer layer = open_integer_layer(k);
    Bands bands = describe_bands(k, &layer, traits->depthwise_type);
    ElemType weight_type = layer.requantization->weight_zeros ? TYPE_INT16 : traits->depthwise_type;
    int64_t tile = k->options->goal == GOAL_FLASH ? 1 : traits->depthwise_pixels;
    int64_t joined = pixels_per_block(k, &bands);
    bool runs_down = dim_is(bands.sweep.columns.outputs, 1);

    choose_band_rows(k, &bands, 1, runs_down ? tile : 1);
    kernel_constant(k, pack_blocks(k, &layer, weight_type), "weights");
    declare_requantization(k, &layer, &bands);
    name_c_variables(k, "tap result");
    kernel_int(k, "HAS_WIDE_INPUTS", bands.type == TYPE_INT16);
    kernel_int(k, "HAS_WIDE_WEIGHTS", weight_type == TYPE_INT16);
    kernel_int(k, "UNROLLED",
               bands.sweep.columns.size <= MOST_UNROLLED_COLUMNS ? bands.sweep.columns.size : 1);
    kernel_int(k, "RUNS_DOWN", runs_down);
    kernel_int(k, "JOINED", joined);
    kernel_int(k, "WHOLE_TILE", tile);
    kernel_int(k, "LAST_TILE", last_tile(&bands, runs_down, joined, tile));
    kernel_callback(k, "tiles", call_tiles, k);

    int blocks = open_bands(k, &bands);
    kernel_render(k, "kernels/depthwise/simd.c.in");
    close_bands(k, blocks);
}
