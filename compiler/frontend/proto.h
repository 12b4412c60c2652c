/* Between protobuf messages and our own types; for frontend/ alone. */
#ifndef FRONTEND_PROTO_H
#define FRONTEND_PROTO_H

#include "base/file.h"
#include "frontend/model.h"
#include "onnx.pb-c.h"

enum { DATA_IS_EXTERNAL = 1 };

/* The message lives in the arena. NULL if the bytes are not one; fails if they are over a limit. */
void *unpack_message(Context *context, const ProtobufCMessageDescriptor *descriptor, Bytes bytes);
void write_message(OutputFile *file, const ProtobufCMessage *message);
/* 0 if the domain is not imported. Of two imports the later counts, as in ONNX Runtime. */
int64_t imported_version(Pb__OperatorSet *const *imports, size_t count, const char *domain);
ProtobufCBinaryData binary_of(const char *string);
/* Fails with what a file that is no ONNX model seems to be instead. */
_Noreturn void refuse_foreign_file(Context *context, Bytes bytes);
/* The same for a file of data. */
_Noreturn void refuse_foreign_data(Context *context, Bytes bytes);

/* `label` says whose it is, for messages. TYPE_NONE if the file leaves it out. */
ElemType import_elem_type(Context *context, const char *label, int32_t code);
void limit_rank(Context *context, const char *label, size_t rank);
/* Refuses weights that --weights-file bin can't hold, before any of them is read. */
void limit_binary_weights(Context *context, const Pb__Graph *graph);
/* External data is looked for in `folder`. */
const Tensor *import_tensor(Context *context, const Pb__Tensor *proto, const char *folder);
const Tensor *import_sparse_tensor(Context *context, const Pb__SparseTensor *proto,
                                   const char *folder);
const Tensor *import_strings(Context *context, const ProtobufCBinaryData *strings, Shape shape);
Pb__Tensor *export_tensor(Arena *arena, const Tensor *t, const char *name);
/* The same, keeping what else `source` says about it. That may be NULL. */
Pb__Tensor *export_tensor_like(Arena *arena, const Tensor *t, const char *name,
                               const Pb__Tensor *source);

static inline const char *or_empty(const char *string)
{
    return string ? string : "";
}

/* The default domain has two spellings. */
static inline const char *plain_domain(const char *domain)
{
    return !domain || streq(domain, "ai.onnx") ? "" : domain;
}

#endif
