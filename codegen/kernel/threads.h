/* For kernels that give each thread a share of all their work, and scratch of its own. Others share
 * single loops, through write_parallel. */
#ifndef KERNEL_THREADS_H
#define KERNEL_THREADS_H

#include "kernel/writer.h"

/* As plan_scratch, for each thread that has a share. Set p->has_shares first. */
void plan_own_scratch(KernelPlan *p, ElemType type, int64_t count, const char *name);
/* Whether the plan's threads would be about equally busy with `count` items, in pieces of `piece`.
 */
bool shares_evenly(const KernelPlan *p, int64_t count, int64_t piece);
/* If the plan has shares, opens a loop over `thread`, in which its own scratch has the names that
 * it was planned by. Sets ${SHARE_START} and ${SHARE_END} to the thread's share of `count` items,
 * or to them all.
 */
void open_shares(Kernel *k, Dim count, int64_t piece);
void close_shares(Kernel *k);

#endif
