/* Lays weights and their factors out in the order that kernels read them. */
#include <string.h>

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
static void pack_row(const KernelPlan *plan, const Weights *w, Tensor *packed, int64_t start,
                     int64_t first, int64_t count)
{
    int64_t lanes = plan->isa->lanes, sharing = vectors_per_load(w);
    int64_t step = w->matrices.is_depth_last ? w->matrices.depth : 1;
    int bits = w->decoder->bits;

    for (int64_t j = 0, from = first; j < count; j++, from += step) {
        int64_t vector = j / lanes;
        if (bits == 32)
            memcpy((uint32_t *)packed->data + start + j,
                   (const uint32_t *)w->source.codes->data + from, 4);
        else if (bits == 16)
            ((uint16_t *)packed->data)[start + j] = (uint16_t)stored_code(w, from);
        else
            ((uint8_t *)packed->data)[start + vector / sharing * lanes + j % lanes] |=
                (uint8_t)(stored_code(w, from) << (vector % sharing * bits));
    }
}

void fold_weights(Weights *w, int fold)
{
    Matrices from = w->unfolded = w->matrices;
    int64_t run = ceil_div(from.run, fold);

    w->matrices =
        (Matrices){from.count, from.depth / from.run * run, from.columns * fold, run, false};
}

static const Tensor *folded_codes(Arena *arena, const Weights *w)
{
    const Matrices from = w->unfolded, to = w->matrices;
    int64_t run = to.run, fold = to.columns / from.columns;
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
    return folded;
}

static const Tensor *paired_codes(Arena *arena, const Weights *w)
{
    const Matrices from = w->unfolded, to = w->matrices;
    Tensor *pairs = new_tensor(arena, TYPE_INT32, SHAPE(dim(to.count * to.depth * to.columns)));

    for (int64_t matrix = 0; matrix < from.count; matrix++) {
        for (int64_t row = 0; row < from.depth; row++) {
            int64_t step = row / from.run * to.run + row % from.run / 2, half = row % from.run % 2;
            uint32_t *words = (uint32_t *)pairs->data + source_index(&to, matrix, step, 0);
            for (int64_t column = 0; column < from.columns; column++) {
                double weight =
                    tensor_number(w->source.codes, source_index(&from, matrix, row, column));
                uint16_t code;
                store_scalar(TYPE_BFLOAT16, &code, 0, (Scalar){.f = weight});
                words[column] |= (uint32_t)code << (16 * half);
            }
        }
    }
    return pairs;
}

const Tensor *pack_codes(const KernelPlan *plan, const Weights *given)
{
    Weights weights = *given, *w = &weights;
    const Matrices *m = &w->matrices;
    int64_t lanes = plan->isa->lanes, width = w->panel_vectors * lanes, at = 0;

    Tensor *packed =
        new_tensor(plan->arena, w->decoder->type, SHAPE(dim(m->count * w->matrix_size)));
    if (w->unfolded.count)
        w->source.codes = (is_paired(w) ? paired_codes : folded_codes)(plan->arena, w);
    for (int64_t matrix = 0; matrix < m->count; matrix++) {
        for (int64_t column = 0; column < m->columns; column += width) {
            int64_t count = min64(width, m->columns - column);
            int64_t stride = panel_stride(plan->isa, w, (int)ceil_div(count, lanes)).constant;
            for (int64_t row = 0; row < m->depth; row++, at += stride)
                pack_row(plan, w, packed, at, source_index(m, matrix, row, column), count);
        }
    }
    return packed;
}

static int64_t first_row_of_block(const Weights *w, int64_t block)
{
    int64_t per_run = w->block ? ceil_div(w->matrices.run, w->block) : 1;

    return block / per_run * w->matrices.run + block % per_run * w->block;
}

static void pack_factors(KernelPlan *plan, const Weights *w, const Factors *factors)
{
    const Matrices *m = &w->matrices;
    bool is_scale = factors == &w->scales;
    const Tensor *source = is_scale ? w->source.scales : w->source.zeros;
    int64_t blocks = block_count(w, factors), count = m->count * blocks * factors->width;
    Tensor *table = new_tensor(plan->arena, TYPE_FLOAT32, SHAPE(dim(count)));

    for (int64_t i = 0; i < count; i++) {
        int64_t row = i / factors->width;
        int64_t column = min64(i % factors->width * factors->column_block, m->columns - 1);
        int64_t from = source_index(m, row / blocks, first_row_of_block(w, row % blocks), column);
        double factor = source ? tensor_number(source, from) : is_scale;
        set_number(table, i,
                   is_scale ? factor * w->unit : (factor - (double)w->code_shift) / w->unit);
    }
    plan_constant(plan, table, factors->name, "[matrix][block of rows][block of columns]");
}

static void pack_table(KernelPlan *plan, ElemType type)
{
    int count = 1 << type_bits(type);
    Tensor *table = new_tensor(plan->arena, TYPE_FLOAT32, SHAPE(dim(count)));

    for (int code = 0; code < count; code++)
        set_number(table, code, load_scalar(type, &(uint8_t){(uint8_t)code}, 0).f);
    plan_constant(plan, table, "table", "The value of each code");
}

void plan_weights(KernelPlan *plan, Weights *w, int vectors, Packer pack)
{
    const Matrices *m = &w->matrices;

    if (!w->is_packed)
        return;
    w->panel_vectors = vectors;
    w->matrix_size =
        m->depth * panel_stride(plan->isa, w, (int)ceil_div(m->columns, plan->isa->lanes)).constant;
    plan_packed(plan, w->decoder->type, m->count * w->matrix_size, pack, w->name,
                format(plan->arena, "%s[panel][%" PRId64 " rows][up to %d columns], %s",
                       m->count > 1 ? "[matrix]" : "", m->depth, vectors * plan->isa->lanes,
                       is_paired(w) ? "a pair of bf16 each"
                                    : format(plan->arena, "%d bits each", w->decoder->bits)));
    if (is_looked_up(w))
        pack_table(plan, w->source.codes->type);
    if (w->zeros.name)
        pack_factors(plan, w, &w->zeros);
    if (w->scales.name)
        pack_factors(plan, w, &w->scales);
}
