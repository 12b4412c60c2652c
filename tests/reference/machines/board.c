/* drive.c on an emulated board: it reads calls.bin and writes results.bin.
 *
 * With MEASURE it also writes records.bin: two records that calibrate the clock, then one for each
 * call. */
#include "drive.h"

enum { SYS_OPEN = 1, SYS_WRITE0 = 4, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT = 0x18 };
enum { MODE_READ = 1, MODE_WRITE = 5, EXIT_NORMAL = 0x20026, EXIT_ERROR = 0x20023 };
enum { GUARD_BYTES = 128, GUARD = 0xA5, STACK_PAINT = 0x45A3E19B };

typedef struct {
    uint32_t stamps[4];
    uint32_t stack_bytes;
} Record;

/* arm.S or riscv.S. port_call runs a function on the model's stack, between two time stamps. */
int port_call(int (*function)(void), uint32_t *stamps);
int port_semihost(int operation, uintptr_t argument);
void *port_reserved_register(void);
int port_empty(void); /* 1 instruction */
int port_loop(void);  /* 2 * LOOP_COUNT + 2 instructions */

/* link.ld */
extern uint32_t stack_bottom[], stack_top[];
extern uint8_t flash_start[], flash_end[], got_start[], heap_start[], heap_end[];

static int calls, results, records;
static uint8_t *heap_top, *guards[2 * MOST_PORTS + 2];
static int guard_count;

#define OPEN(name, mode) \
    port_semihost(SYS_OPEN, (uintptr_t)(uintptr_t[]){(uintptr_t)(name), mode, sizeof(name) - 1})

static void transfer(int operation, int file, const void *data, size_t bytes)
{
    const uintptr_t block[] = {(uintptr_t)file, (uintptr_t)data, bytes};

    if (bytes && port_semihost(operation, (uintptr_t)block))
        fail("a file ends early");
}

void receive(void *data, size_t bytes)
{
    transfer(SYS_READ, calls, data, bytes);
}

void reply(const void *data, size_t bytes)
{
    transfer(SYS_WRITE, results, data, bytes);
}

static void print(const char *text)
{
    port_semihost(SYS_WRITE0, (uintptr_t)text);
}

void fail(const char *why)
{
    print(why);
    port_semihost(SYS_EXIT, EXIT_ERROR);
}

static void print_hex(const char *label, uint32_t value)
{
    static char digits[9];

    for (int i = 0; i < 8; i++)
        digits[i] = "0123456789abcdef"[value >> (28 - 4 * i) & 15];
    print(label);
    print(digits);
}

void harness_fault(uint32_t cause, uint32_t pc)
{
    print_hex("a fault with cause 0x", cause);
    print_hex(" at 0x", pc);
    fail("\n");
}

static void place_guard(uint8_t *at)
{
    guards[guard_count++] = at;
    for (int i = 0; i < GUARD_BYTES; i++)
        at[i] = GUARD;
}

void *guarded_memory(size_t bytes, size_t alignment)
{
    uint8_t *data = heap_top + GUARD_BYTES;

    data += (alignment - (uintptr_t)data) & (2 * alignment - 1);
    if ((uintptr_t)data + bytes + GUARD_BYTES > (uintptr_t)heap_end)
        fail("the board has too little memory");
    place_guard(data - GUARD_BYTES);
    place_guard(data + bytes);
    heap_top = data + bytes + GUARD_BYTES;
    return data;
}

void release_memory(void)
{
    for (; guard_count; guard_count--)
        for (int i = 0; i < GUARD_BYTES; i++)
            if (guards[guard_count - 1][i] != GUARD)
                fail("the model wrote outside a buffer");
    heap_top = heap_start;
}

static uint32_t flash_checksum(void)
{
    return checksum(flash_start, (uintptr_t)flash_end - (uintptr_t)flash_start);
}

static int measured_call(int (*function)(void))
{
    static Record record;
    volatile uint32_t *word;

    if (!MEASURE)
        return port_call(function, record.stamps);
    for (word = stack_bottom; word < stack_top; word++)
        *word = STACK_PAINT;

    int status = port_call(function, record.stamps);
    for (word = stack_bottom; word < stack_top && *word == STACK_PAINT;)
        word++;
    record.stack_bytes = (uintptr_t)stack_top - (uintptr_t)word;
    transfer(SYS_WRITE, records, &record, sizeof record);
    return status;
}

int watched_call(void)
{
    uint32_t before = flash_checksum();
    int status = measured_call(call_model);

    if (port_reserved_register() != got_start)
        fail("the model changed a register that it must keep: r9 or gp");
    if (flash_checksum() != before)
        fail("the model wrote to its code or constants");
    return status;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
/* What firmware gives to -fstack-protector. */
const uintptr_t __stack_chk_guard = 0x5EED0A00;

void __stack_chk_fail(void)
{
    fail("a stack canary was overwritten");
}

/* Without this, libm would bring in all of newlib's stdio state. */
int *__errno(void)
{
    static int value;

    return &value;
}
/* NOLINTEND(bugprone-reserved-identifier) */

void harness_main(void)
{
    calls = OPEN("calls.bin", MODE_READ);
    results = OPEN("results.bin", MODE_WRITE);
    heap_top = heap_start;
    if (MEASURE) {
        records = OPEN("records.bin", MODE_WRITE);
        measured_call(port_empty);
        measured_call(port_loop);
    }
    serve_calls();
    port_semihost(SYS_EXIT, EXIT_NORMAL);
}
