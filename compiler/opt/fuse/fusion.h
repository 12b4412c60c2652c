/* Joining expressions, for the passes that fuse nodes. */
#ifndef OPT_FUSE_FUSION_H
#define OPT_FUSE_FUSION_H

#include "opt/rewrite.h"

/* Appends `body` to `expr`, and returns the step of its value. `operands` are the steps that its
 * inputs stand for, or NULL to keep them, and `result` is the one for S_RESULT. */
int append_steps(Arena *arena, Expr *expr, const Expr *body, const int *operands, int result);
/* A map's body with one operand as S_RESULT. The others are appended to `operands`. */
const Expr *as_epilogue(const Node *map_node, int result_operand, Values *operands);

#endif
