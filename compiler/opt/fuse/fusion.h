/* Joining expressions, for the passes that fuse nodes. */
#ifndef OPT_FUSE_FUSION_H
#define OPT_FUSE_FUSION_H

#include "opt/rewrite.h"

/* Appends `body` to `expr`, and returns the step of its value. `operands` are the steps that its
 * inputs stand for, or NULL to keep them, and `result` is the one for S_RESULT. */
int append_steps(Arena *arena, Expr *expr, const Expr *body, const int *operands, int result);
/* A map's body with one operand as S_RESULT. The others are appended to `operands`. */
const Expr *as_epilogue(const Node *map_node, int result_operand, Values *operands);

/* Maps of bf16 and fp16 (narrow_maps.c) */

/* Whether its last step casts such a type to float32. */
bool widens_half(const Node *map_node);
/* Whether it only casts its one operand through such a type, perhaps around a test for NaNs. */
bool only_rounds(const Node *map_node);
/* The same map, but that it chooses between floats after widening them, as vector code can. The
 * result is only for reading: it may be a copy that is in no graph. */
const Node *with_wide_choices(const Node *map_node);

#endif
