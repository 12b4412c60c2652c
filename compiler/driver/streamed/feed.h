/* Running a streamed model on a signal of any length, hop by hop. */
#ifndef DRIVER_STREAMED_FEED_H
#define DRIVER_STREAMED_FEED_H

#include "driver/runner.h"

/* `inputs` has a tensor for each port, and the exchange holds their sizes. Gives one for each
 * output:
 *
 *   - for a single hop, what that call gives;
 *   - for a longer endless signal, the frames of all the calls, without those that it is late by;
 *   - for a longer signal through a window, what the last call gives, or with
 *     runner->keeps_every_hop what each gives, along a new first axis. */
const Tensor **feed_signal(Context *context, Runner *runner, const Tensor *const *inputs);

#endif
