#include "kernels/plain/rows.h"

const KernelRow plain_kernels[] = {
    {"iota", PRIM_IOTA, .write = write_iota},
    {"list_sizes", PRIM_DIMENSION, .write = write_dimension},
    {"read_size", PRIM_SIZE, .write = write_size},
    {"copy", PRIM_VIEW, .write = write_copy},
    {"pad", PRIM_PAD, .write = write_pad},
    {"concat", PRIM_CONCAT, .write = write_concat},
    {"gather", PRIM_GATHER, .write = write_gather},
    {"scatter", PRIM_SCATTER, .write = write_scatter},
    {"map", PRIM_MAP, .write = write_map},
    {"look_up", PRIM_LOOKUP, .write = write_lookup},
    {"rescale", PRIM_RESCALE, .write = write_rescale},
    {"reduce", PRIM_REDUCE, .write = write_reduce},
    {"cumulate", PRIM_CUMULATE, .write = write_cumulate},
    {"matmul", PRIM_MATMUL, .write = write_matmul},
    {"conv", PRIM_CONV, .write = write_conv},
    {"conv", PRIM_BYTE_CONV, .write = write_conv},
    {"pool", PRIM_POOL, .write = write_pool},
    {"resample", PRIM_RESAMPLE, .write = write_resample},
    {"softmax", PRIM_SOFTMAX, .write = write_softmax},
    {"normalize", PRIM_NORMALIZE, .write = write_normalize},
    {"branch", PRIM_IF, .write = write_if},
    {"loop", PRIM_LOOP, .write = write_loop},
    {"stream", PRIM_STREAM, .write = write_stream},
    {"check", PRIM_CHECK, .write = write_check},
    {"call", PRIM_CALL, .write = write_library_call},
    {0},
};

void kernel_axis_sizes(Kernel *k, Shape shape, int axis)
{
    kernel_size(k, "outer", element_count(sub_shape(shape, 0, axis)));
    kernel_size(k, "length", shape.dims[axis]);
    kernel_size(k, "inner", element_count(sub_shape(shape, axis + 1, shape.rank)));
}
