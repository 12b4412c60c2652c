/* Decoding images and sounds. */
#ifndef FRONTEND_DATA_MEDIA_H
#define FRONTEND_DATA_MEDIA_H

#include "base/context.h"

enum { RED, GREEN, BLUE, ALPHA, RGBA };
enum { BRIGHTEST = 65535 };

typedef struct {
    int width, height;
    uint16_t *levels; /* RGBA for each pixel, by rows, from 0 to BRIGHTEST */
} Image;

Image read_image(Context *context, const char *path);
/* Takes the middle of the image, these shares of its width and height, to another size. */
Image resize_image(Context *context, Image image, int width, int height, float share_of_width,
                   float share_of_height);

typedef struct {
    int rate, channels;
    int64_t frames;
    float *levels; /* by frame and channel; full scale is 1 */
} Sound;

Sound read_sound(Context *context, const char *path);

#endif
