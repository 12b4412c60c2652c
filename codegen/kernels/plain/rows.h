/* Kernels for any rank and type, for all primitives but attention. Targets add faster ones. */
#ifndef EMIT_PLAIN_KERNELS_H
#define EMIT_PLAIN_KERNELS_H

#include "kernel/writer.h"

extern const KernelRow plain_kernels[];

/* plain_movement.c */
void write_iota(Kernel *k);
void write_dimension(Kernel *k);
void write_copy(Kernel *k);
void write_pad(Kernel *k);
void write_concat(Kernel *k);
void write_gather(Kernel *k);
void write_scatter(Kernel *k);
/* Copies `shape` elements, each operand through its own strides. */
void copy_elements(Kernel *k, Shape shape, Operand from, Operand to);

/* plain_arithmetic.c */
void write_map(Kernel *k);
void write_reduce(Kernel *k);
void write_cumulate(Kernel *k);
void write_matmul(Kernel *k);
void write_resample(Kernel *k);
void write_softmax(Kernel *k);
void write_normalize(Kernel *k);

/* plain_quantized.c */
void write_lookup(Kernel *k);
void write_rescale(Kernel *k);

/* plain_windows.c */
void write_conv(Kernel *k);
void write_pool(Kernel *k);

/* control_flow.c */
void write_if(Kernel *k);
void write_loop(Kernel *k);
void write_check(Kernel *k);
void write_size(Kernel *k);

/* stream.c */
void write_stream(Kernel *k);

/* library_calls.c */
void write_library_call(Kernel *k);

/* Sets ${outer}, ${length} and ${inner}: the element counts before, along and after an axis. */
void kernel_axis_sizes(Kernel *k, Shape shape, int axis);

#endif
