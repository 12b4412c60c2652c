/* A case's expected outputs, against those of a long signal that was fed hop by hop. */
#ifndef DRIVER_STREAMED_EXPECTED_H
#define DRIVER_STREAMED_EXPECTED_H

#include "driver/runner.h"

/* Whether the outputs have one more axis than the model's, which then counts the calls. */
bool expects_every_hop(const Program *program, const Datum *const *expected);
/* An endless signal has no end, so the case's last frames may never come. This cuts them off. */
void drop_unfinished_frames(Context *context, const Runner *runner, const Datum *outputs,
                            const Datum **expected);

#endif
