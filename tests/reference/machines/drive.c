/* Runs a generated model on a list of calls, and replies with the results.
 *
 * A call is the dimensions, the arena, and each input and output. A buffer is an alignment and a
 * byte count, and an input's bytes follow it. A result is the status, the dimensions and the
 * outputs. No library is used, so whatever a board's image takes from one is the model's. */
#include "drive.h"

typedef struct {
    uint8_t *data;
    size_t bytes;
} Buffer;

Arguments arguments;
static Buffer ports[MOST_PORTS];
static uint32_t input_checksums[MOST_PORTS];

static int32_t read_number(void)
{
    int32_t number = 0;

    receive(&number, sizeof number);
    return number;
}

uint32_t checksum(const uint8_t *data, size_t bytes)
{
    uint32_t sum = 0;

    for (size_t i = 0; i < bytes; i++)
        sum = sum * 0x01000193 + data[i];
    return sum;
}

/* Its bytes read as large numbers in every type. */
static Buffer dirty_buffer(void)
{
    size_t alignment = (size_t)read_number(), bytes = (size_t)read_number();
    uint8_t *data = guarded_memory(bytes, alignment);

    for (size_t i = 0; i < bytes; i++)
        data[i] = 0x7B;
    return (Buffer){data, bytes};
}

static void take_input(int k)
{
    uint8_t *place = place_in_arena(k);

    receive(ports[k].data, ports[k].bytes);
    input_checksums[k] = checksum(ports[k].data, ports[k].bytes);
    for (size_t i = 0; place && i < ports[k].bytes; i++)
        place[i] = ports[k].data[i];
}

static void check_input(int k)
{
    if (checksum(ports[k].data, ports[k].bytes) != input_checksums[k])
        fail("an input was overwritten");
}

static void give_output(int k)
{
    const uint8_t *place = place_in_arena(k);

    reply(place ? place : ports[k].data, ports[k].bytes);
}

static void serve_call(void)
{
    int dims = read_number(), inputs = read_number(), count = inputs + read_number();

    if (dims > MOST_PORTS || count > MOST_PORTS)
        fail("the model has too many ports for drive.c");
    receive(arguments.dims, (size_t)dims * sizeof(int32_t));
    arguments.arena = dirty_buffer().data;
    for (int k = 0; k < count; k++) {
        ports[k] = dirty_buffer();
        arguments.ports[k] = ports[k].data;
        if (k < inputs)
            take_input(k);
    }

    int32_t status = watched_call();
    reply(&status, sizeof status);
    reply(arguments.dims, (size_t)dims * sizeof(int32_t));
    for (int k = 0; k < count; k++)
        (k < inputs ? check_input : give_output)(k);
    release_memory();
}

void serve_calls(void)
{
    for (int32_t left = read_number(); left > 0; left--)
        serve_call();
}
