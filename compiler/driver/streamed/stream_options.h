/* --stream and --state, settled against a model. */
#ifndef DRIVER_STREAMED_STREAM_OPTIONS_H
#define DRIVER_STREAMED_STREAM_OPTIONS_H

#include "decompose/core/decompose.h"

/* Replaces each --state with a * by the pairs that it matches, in the context's options. */
void expand_state_patterns(Context *context, const Model *model);

/* A length, in hops, at which to compile an endless signal. */
int64_t endless_hops(const Options *options);
/* As decompose_model. It marks the streamed ports, and makes an open axis `hops` hops long. */
Interface decompose_streamed(Module *m, const Model *model, const InputFacts *facts, int64_t hops,
                             bool *is_tied_to_samples);

#endif
