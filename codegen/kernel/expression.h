/* What the scalar and the vector kernels share. */
#ifndef EMIT_EXPRESSION_H
#define EMIT_EXPRESSION_H

#include "kernel/writer.h"

/* For each step, how many others read it. */
int *count_step_uses(Arena *arena, const Expr *expr);
/* Where the epilogue reads one of its operands for y[index]. `channel` may be NULL. */
const char *epilogue_index(Kernel *k, int operand, const char *index, const char *channel);

/* The pointers of a map: its operands, then its output. Only a kernel that goes through the
 * output in order may work in place. */
Operand *declare_map(Kernel *k, bool goes_in_order);
/* The pointers and sizes of a resample. */
void declare_resample(Kernel *k);
/* The pointers and sizes of a softmax or a normalize. */
void declare_rows(Kernel *k);

#endif
