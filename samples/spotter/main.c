/* Spots words in words.wav, 20 ms at a time. The file stands in for a microphone. */
#include <stdio.h>
#include <string.h>

#include "spotter.h"

enum { SAMPLE_RATE = 8000, HOPS_TO_BE_SURE = 8 };

static const char *const words[SPOTTER_PROBABILITIES_COUNT] = {NULL, "yes", "no", "stop", "go"};

/* Reads the plain form of header, which has no chunks but the format and the data. */
static int is_mono_pcm(FILE *file)
{
    struct {
        char riff[20];
        uint16_t format, channels;
        uint32_t rate, bytes_per_second;
        uint16_t frame_bytes, bits;
        char data[8];
    } header;

    return fread(&header, sizeof header, 1, file) == 1 && !memcmp(header.data, "data", 4) &&
           header.channels == 1 && header.rate == SAMPLE_RATE && header.bits == 16;
}

/* 0 unless one of the words is very likely. */
static int likely_word(const float *probabilities)
{
    for (int word = 1; word < SPOTTER_PROBABILITIES_COUNT; word++)
        if (probabilities[word] > 0.8f)
            return word;
    return 0;
}

int main(void)
{
    FILE *file = fopen("words.wav", "rb");
    int16_t hop[SPOTTER_PCM_COUNT];
    int last_word = 0, hops_alike = 0;

    if (!file || !is_mono_pcm(file)) {
        puts("words.wav must be 16-bit mono, at 8000 Hz");
        return 1;
    }
    for (int hops = 1; fread(hop, sizeof hop, 1, file) == 1; hops++) {
        float probabilities[SPOTTER_PROBABILITIES_COUNT];

        if (spotter_run(hop, probabilities) != SPOTTER_OK)
            return 1;

        int word = likely_word(probabilities);
        hops_alike = word == last_word ? hops_alike + 1 : 1;
        last_word = word;
        if (word && hops_alike == HOPS_TO_BE_SURE)
            printf("%5d ms: %s\n", hops * SPOTTER_PCM_COUNT * 1000 / SAMPLE_RATE, words[word]);
    }
    return fclose(file) != 0;
}
