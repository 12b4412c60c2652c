/* Paths, whole-file reading, and output files that appear whole or not at all. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <stdio.h>

#include "base/interrupts.h"

enum { LARGEST_FILE = INT32_MAX }; /* protobuf's limit */

typedef struct {
    uint8_t *data; /* followed by a NUL */
    size_t size;
} Bytes;

/* Keeps this call's outputs from replacing the file, under any of its names. */
void protect_input(Context *context, const char *path);
/* This and file_size protect the file. */
Bytes read_file(Context *context, const char *path);
size_t file_size(Context *context, const char *path);
Bytes read_file_part(Context *context, const char *path, size_t offset, size_t size);
void release_bytes(Arena *arena, Bytes bytes);
bool path_exists(const char *path);
bool is_folder(const char *path);
void make_folders(Context *context, const char *path);

const char *path_folder(Arena *arena, const char *path);
const char *path_name(const char *path);
/* The name without its folder and its last extension. */
const char *path_stem(Arena *arena, const char *path);
const char *path_join(Arena *arena, const char *folder, const char *name);

/* Written under another name until committed. It is removed if the arena goes first. */
typedef struct {
    FILE *stream;
    const char *path, *draft_path;
    const char *destination; /* the path, with symbolic links followed */
    Hold *hold;
} OutputFile;

/* Refuses to replace an input, or a .c or .h file with contents that onnxc did not generate. */
OutputFile *open_output(Context *context, const char *path);
/* Moves the files into place, once every one of them is known to be complete. */
void commit_outputs(Context *context, OutputFile **files, int count);
void write_file(Context *context, const char *path, const void *data, size_t size);

/* A new private folder for plain files, removed with the arena. Interrupts wait until then. */
const char *scratch_folder(Context *context);
/* Removes it sooner, as an arena that outlasts a call into the library must. */
void remove_scratch_folder(const char *path);

#endif
