/* Finding sizes that a model compiles at, by trying them, so that a message can suggest some. */
#ifndef DECOMPOSE_CORE_SIZE_SEARCH_H
#define DECOMPOSE_CORE_SIZE_SEARCH_H

#include "decompose/core/decomposer.h"

/* After a failure: reports the axes that have no size, or else notes sizes that would have fitted
 * in place of those of --dim, if there are any. */
void advise_on_sizes(const Decomposer *failed);

#endif
