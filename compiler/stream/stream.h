/* Models that run step by step: --stream and --state. docs/streaming.md explains the method. */
#ifndef STREAM_STREAM_H
#define STREAM_STREAM_H

#include "ir/interface.h"

/* Before the optimiser: makes a state of each pair of ports that --state names. */
void pair_states(Interface *interface, const PairOptions *pairs);
/* After it: lets each state that is only added to, as a cache is, grow where it lies. */
void grow_states_in_place(Interface *interface);

/* Before the optimiser, for an endless signal. */
void prepare_endless(Graph *g);
/* After it: replaces the graph by one that takes a hop of each input whose port has one. An endless
 * signal has been compiled at a length of `endless_hops` hops. */
void stream_in_time(Interface *interface, int64_t endless_hops);
/* Fails unless two streamed graphs, from endless signals of different lengths, compute the same. */
void require_same_at_any_length(const Interface *a, const Interface *b);

#endif
