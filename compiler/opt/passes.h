/* The optimiser. Each pass returns whether it changed the graph. Most have a file of their name. */
#ifndef OPT_PASSES_H
#define OPT_PASSES_H

#include "ir/graph.h"

/* Runs every pass, on subgraphs too. */
void optimize(Graph *g);
/* The name of each pass, with spaces between. */
const char *pass_names(Arena *arena);

bool pass_simplify(Graph *g);
bool pass_cancel_float_detours(Graph *g);
bool pass_remove_duplicates(Graph *g);
/* Leaves every dequantize of a narrow weight, since integer kernels are made from those. */
bool pass_fold_constants(Graph *g);
/* Also widens weights that are too small to matter. */
bool pass_fold_small_weights(Graph *g);
bool pass_weights_to_the_right(Graph *g);
bool pass_store_weights(Graph *g);
bool pass_gather_before_decoding(Graph *g);
bool pass_recognise_rows(Graph *g);
bool pass_gather_as_view(Graph *g);
bool pass_sink_views(Graph *g);
bool pass_hoist_slices(Graph *g);
bool pass_merge_copies(Graph *g);
bool pass_fold_into_weights(Graph *g);
bool pass_fuse_padding(Graph *g);
bool pass_cheapen(Graph *g);
bool pass_fuse_maps(Graph *g);
bool pass_fuse_attention(Graph *g);
bool pass_fuse_epilogues(Graph *g);

/* Dequantize -> operator -> quantize, in integers */

bool pass_move_quantized(Graph *g);
bool pass_integer_conv(Graph *g);
bool pass_integer_matmul(Graph *g);
bool pass_integer_sums(Graph *g);
bool pass_integer_resample(Graph *g);
bool pass_integer_pool(Graph *g);
bool pass_integer_softmax(Graph *g);
bool pass_integer_tables(Graph *g);
bool pass_integer_arithmetic(Graph *g);
bool pass_integer_slopes(Graph *g);
bool pass_integer_segments(Graph *g);
bool pass_dead_channels(Graph *g);
bool pass_unfold_volumes(Graph *g);

#endif
