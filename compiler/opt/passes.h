/* The optimiser's passes. Most have a file of their name. Each is a rule (see rewrite.h), or a
 * function that returns whether it changed the graph. */
#ifndef OPT_PASSES_H
#define OPT_PASSES_H

#include "ir/graph.h"

/* Runs every pass, on subgraphs too. */
void optimize(Graph *g);
/* The name of each pass, with spaces between. */
const char *pass_names(Arena *arena);

bool pass_simplify(Graph *g);
Value *rule_cancel_float_detours(Node *n);
bool pass_remove_duplicates(Graph *g);
/* Leaves every dequantize of a narrow weight, since integer kernels are made from those. */
bool pass_fold_constants(Graph *g);
/* Also widens weights that are too small to matter. */
bool pass_fold_small_weights(Graph *g);
Value *rule_weights_to_the_right(Node *n);
bool pass_store_weights(Graph *g);
Value *rule_gather_before_decoding(Node *n);
Value *rule_recognise_rows(Node *n);
Value *rule_gather_as_view(Node *n);
bool pass_recognise_fourier(Graph *g);
Value *rule_merge_concats(Node *n);
Value *rule_one_hot_as_gather(Node *n);
Value *rule_widen_scatters(Node *n);
bool pass_skip_scatters(Graph *g);
Value *rule_sink_views(Node *n);
bool pass_hoist_slices(Graph *g);
Value *rule_merge_copies(Node *n);
Value *rule_fold_into_weights(Node *n);
Value *rule_fuse_padding(Node *n);
Value *rule_cheapen(Node *n);
bool pass_fuse_maps(Graph *g);
Value *rule_fuse_attention(Node *n);
Value *rule_fuse_epilogues(Node *n);

/* Dequantize -> operator -> quantize, in integers */

Value *rule_move_quantized(Node *n);
Value *rule_integer_conv(Node *n);
Value *rule_integer_matmul(Node *n);
bool pass_integer_sums(Graph *g);
Value *rule_integer_resample(Node *n);
Value *rule_integer_pool(Node *n);
Value *rule_integer_softmax(Node *n);
Value *rule_integer_normalize(Node *n);
bool pass_integer_tables(Graph *g);
Value *rule_integer_arithmetic(Node *n);
Value *rule_integer_slopes(Node *n);
bool pass_integer_segments(Graph *g);
bool pass_dead_channels(Graph *g);
bool pass_unfold_volumes(Graph *g);

#endif
