/* Working through an image in bands of output rows.
 *
 * The input rows of each band are first staged: copied to scratch with their padding, channels
 * last, in the type that the multiplier takes. The loops that follow then have no edges, may read a
 * little too far, and may overwrite the input. */
#ifndef KERNEL_VECTOR_BANDS_H
#define KERNEL_VECTOR_BANDS_H

#include "kernel/vector/blocks.h"

typedef struct {
    IntegerLayer layer;
    Sweep sweep;      /* the layer's reads, with as much as possible along the rows */
    ElemType type;    /* that the kernel computes on */
    int64_t groups;   /* each is staged on its own */
    int64_t channels; /* in a staged pixel */
    int64_t repeats;  /* how many of them each input channel fills */
    bool is_staged;   /* else windows are read where they lie, and an image is one band */

    bool has_own_axes;
    int64_t spare_pixels;     /* past the end of a band of one line, whose windows may be read */
    bool doubles_multipliers; /* for ox_vs_scale */

    int64_t rows;              /* of output, in a whole band */
    Dim row_step, column_step; /* between the pixels that windows read */
} Bands;

/* Does what plan_integer_layer does, and describes staged bands of one row. `type` is what 8-bit
 * inputs become. */
bool describe_bands(KernelPlan *p, Bands *b, ElemType type);
/* Drops the staging, if no window needs it. */
void read_in_place(Bands *b);
/* For a kernel whose windows each give several outputs. It finds its own way in `y`. */
void set_band_axes(Bands *b, SweepAxis rows, SweepAxis columns);
/* Lengthens the bands to fill the scratch, with at least `least` pixels, in whole `tile`s, and
 * declares it. */
void plan_staging(KernelPlan *p, Bands *b, int64_t least, int64_t tile);
/* Also lets the output overwrite the input, unless threads take different bands. */
void plan_bands(KernelPlan *p, Bands *b, int64_t least, int64_t tile);

/* What converting an input to the bands' type adds to it. */
int32_t staging_offset(const Bands *b);
/* Whether the window of a band's p-th pixel starts at p * pixel_step. */
bool is_one_line(const Bands *b);
Dim pixel_step(const Bands *b);
/* Whether `tile` divides the pixels of every band. */
bool has_whole_tiles(const Bands *b, int64_t tile);

/* Writes the loops over images, bands and groups, and stages the band. Templates then have the
 * sweep's variables, and:
 *
 *     ${source}, output       pointers to the band's first window and first result
 *     ${rows}, ${group}       its output rows, and its group
 *     ${SOURCE_ROW}, ${SOURCE_COLUMN}, ${OUTPUT_STEP}    elements from one to the next
 *     ${PIXEL_STEP}, ${ROW_JUMP}    from one window to the next, and more at the end of a row
 *     %call window(name, p)   declares a pointer to the window of the band's p-th pixel
 *     %call copy(to, from, count)    converts inputs to the bands' type
 *
 * It renders the template at `path` within them. The kernel's choices must start with `b`. */
void write_bands(Kernel *k, const Bands *b, const char *path);

#endif
