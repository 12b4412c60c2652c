/* Better ways to keep a state than as the model has it. */
#ifndef STREAM_STATES_H
#define STREAM_STATES_H

#include "ir/interface.h"

/* Keeps the integers of a float state that is quantised coming in and dequantised going out. */
void keep_in_integers(Interface *interface, const State *state);

#endif
