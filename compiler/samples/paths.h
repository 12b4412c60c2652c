/* What a path to data names: a kind of file and a part of it, or a folder of files. */
#ifndef SAMPLES_PATHS_H
#define SAMPLES_PATHS_H

#include "frontend/model.h"

typedef enum {
    FORMAT_OTHER,
    FORMAT_NPY,
    FORMAT_NPZ,
    FORMAT_PB,
    FORMAT_CSV,
    FORMAT_IMAGE,
    FORMAT_SOUND,
} Format;

typedef struct {
    const char *file;
    const char *part; /* after a colon: an archive's array, or a table's columns; or NULL */
    Format format;    /* by the file's extension */
} DataPath;

DataPath parse_data_path(Arena *arena, const char *text);
/* The array that the path means in a .npz file; NULL for any other file. */
const char *chosen_array(Context *context, DataPath path);
/* Replaces each .npz file that has arrays named as inputs with NAME=FILE:NAME for each of them. */
Words spread_archives(Context *context, const OnnxValues *inputs, Words given);

typedef struct {
    Words files;      /* with numbers in their names in numeric order */
    Words subfolders; /* for each file, the outermost that holds it; none if the folder is flat */
    Words all_subfolders;
} Listing;

Listing list_samples(Context *context, const char *folder);
bool is_same_file(const char *a, const char *b);

#endif
