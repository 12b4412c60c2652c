/* The bytes of a plain file, or of a member of a zip archive, read a part at a time. */
#ifndef FRONTEND_DATA_STREAM_H
#define FRONTEND_DATA_STREAM_H

#include "base/file.h"

typedef struct Stream Stream;

/* `member` is NULL for a plain file. It is closed with the context's arena. */
Stream *open_stream(Context *context, const char *path, const char *member);
size_t stream_size(const Stream *stream);
/* Going back in an archive unpacks the member again from its start. */
void read_stream(Context *context, Stream *stream, size_t offset, size_t size, void *into);

/* The names of the arrays in a .npz file. */
Words archived_arrays(Context *context, const char *path);

#endif
