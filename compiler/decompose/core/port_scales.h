/* How the model's inputs and outputs are quantised. */
#ifndef DECOMPOSE_CORE_PORT_SCALES_H
#define DECOMPOSE_CORE_PORT_SCALES_H

#include "ir/interface.h"

/* Gives each port its scale and zero point. An output that --state keeps is requantised to those of
 * the input that it becomes. */
void settle_port_scales(Graph *g, Interface *interface);

#endif
