/* Sharing a layer out among threads. */
#include "kernel/vector/vector.h"

enum { LEAST_MACS_PER_THREAD = 100 * 1000 };

int thread_count(const Kernel *k)
{
    return (int)max64(min64(k->options->threads, node_macs(k->node) / LEAST_MACS_PER_THREAD), 1);
}

void write_parallel(Kernel *k)
{
    if (thread_count(k) > 1)
        text_line(&k->body, "OX_PARALLEL(%d)", thread_count(k));
}
