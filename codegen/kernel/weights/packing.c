/* Lays weights and their factors out in the order that kernels read them. */
#include "kernel/weights/weights.h"

static int64_t source_index(const Matrices *m, int64_t matrix, int64_t row, int64_t column)
{
    return m->is_depth_last ? (matrix * m->columns + column) * m->depth + row
                            : (matrix * m->depth + row) * m->columns + column;
}

/* The bits that are stored for a narrow weight. */
static uint32_t stored_code(const Weights *w, int64_t index)
{
    const Tensor *codes = w->source.codes;
    int bits = type_bits(codes->type);
    ElemType raw = bits == 16 ? TYPE_UINT16 : bits == 8 ? TYPE_UINT8 : TYPE_UINT4;

    if (is_float(codes->type))
        return (uint32_t)load_scalar(raw, codes->data, index).i;
    return (uint32_t)(tensor_int(codes, index) - w->code_shift) & ((1u << bits) - 1);
}

/* Codes of under a byte share it with the same lane of the next vectors. */
static void pack_row(const Kernel *k, const Weights *w, Tensor *packed, int64_t start,
                     int64_t first, int64_t count)
{
    int64_t lanes = lanes_of(k), sharing = vectors_per_load(w);
    int64_t step = w->matrices.is_depth_last ? w->matrices.depth : 1;
    int bits = w->decoder->bits;

    for (int64_t j = 0, from = first; j < count; j++, from += step) {
        int64_t vector = j / lanes;
        if (bits == 32)
            ((float *)packed->data)[start + j] = ((const float *)w->source.codes->data)[from];
        else if (bits == 16)
            ((uint16_t *)packed->data)[start + j] = (uint16_t)stored_code(w, from);
        else
            ((uint8_t *)packed->data)[start + vector / sharing * lanes + j % lanes] |=
                (uint8_t)(stored_code(w, from) << (vector % sharing * bits));
    }
}

static void pack_codes(Kernel *k, Weights *w, int vectors)
{
    const Matrices *m = &w->matrices;
    int64_t lanes = lanes_of(k), width = vectors * lanes, at = 0;

    w->matrix_size = m->depth * panel_stride(k, w, (int)ceil_div(m->columns, lanes)).constant;

    Tensor *packed = new_tensor(k->arena, w->decoder->type, SHAPE(dim(m->count * w->matrix_size)));
    for (int64_t matrix = 0; matrix < m->count; matrix++) {
        for (int64_t column = 0; column < m->columns; column += width) {
            int64_t count = min64(width, m->columns - column);
            int64_t stride = panel_stride(k, w, (int)ceil_div(count, lanes)).constant;
            for (int64_t row = 0; row < m->depth; row++, at += stride)
                pack_row(k, w, packed, at, source_index(m, matrix, row, column), count);
        }
    }
    kernel_constant(k, packed, w->name);
}

static int64_t first_row_of_block(const Weights *w, int64_t block)
{
    int64_t per_run = w->block ? ceil_div(w->matrices.run, w->block) : 1;

    return block / per_run * w->matrices.run + block % per_run * w->block;
}

static void pack_factors(Kernel *k, const Weights *w, const Factors *factors)
{
    const Matrices *m = &w->matrices;
    bool is_scale = factors == &w->scales;
    const Tensor *source = is_scale ? w->source.scales : w->source.zeros;
    int64_t blocks = block_count(w, factors), count = m->count * blocks * factors->width;
    Tensor *table = new_tensor(k->arena, TYPE_FLOAT32, SHAPE(dim(count)));

    for (int64_t i = 0; i < count; i++) {
        int64_t row = i / factors->width;
        int64_t column = min64(i % factors->width * factors->column_block, m->columns - 1);
        int64_t from = source_index(m, row / blocks, first_row_of_block(w, row % blocks), column);
        double factor = source ? tensor_number(source, from) : is_scale;
        set_number(table, i,
                   is_scale ? factor * w->unit : (factor - (double)w->code_shift) / w->unit);
    }
    kernel_constant(k, table, factors->name);
}

static void pack_table(Kernel *k, ElemType type)
{
    int count = 1 << type_bits(type);
    Tensor *table = new_tensor(k->arena, TYPE_FLOAT32, SHAPE(dim(count)));

    for (int code = 0; code < count; code++)
        set_number(table, code, load_scalar(type, &(uint8_t){(uint8_t)code}, 0).f);
    kernel_constant(k, table, "table");
}

void fold_weights(Arena *arena, Weights *w, int fold)
{
    const Matrices from = w->matrices;
    int64_t run = ceil_div(from.run, fold);
    const Matrices to = {from.count, from.depth / from.run * run, from.columns * fold, run, false};
    Tensor *folded = new_tensor(arena, TYPE_FLOAT32, SHAPE(dim(to.count * to.depth * to.columns)));

    for (int64_t matrix = 0; matrix < from.count; matrix++) {
        for (int64_t row = 0; row < from.depth; row++) {
            int64_t step = row / from.run * run + row % from.run / fold,
                    lane = row % from.run % fold;
            for (int64_t column = 0; column < from.columns; column++)
                set_number(
                    folded, source_index(&to, matrix, step, column * fold + lane),
                    tensor_number(w->source.codes, source_index(&from, matrix, row, column)));
        }
    }
    *w = float_weights(folded, to);
}

void pack_weights(Kernel *k, Weights *w, int vectors)
{
    pack_codes(k, w, vectors);
    if (is_looked_up(w))
        pack_table(k, w->source.codes->type);
    if (w->zeros.name)
        pack_factors(k, w, &w->zeros);
    if (w->scales.name)
        pack_factors(k, w, &w->scales);
}
