/* drive.c on an operating system: calls come from the standard input. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "drive.h"

void fail(const char *why)
{
    fprintf(stderr, "error: %s\n", why);
    exit(1);
}

void receive(void *data, size_t bytes)
{
    if (fread(data, 1, bytes, stdin) != bytes)
        fail("the calls end early");
}

void reply(const void *data, size_t bytes)
{
    fwrite(data, 1, bytes, stdout);
}

/* Either ASan guards both ends, or a page that can't be touched follows. */
void *guarded_memory(size_t bytes, size_t alignment)
{
#ifdef __SANITIZE_ADDRESS__
    void *block = NULL;

    if (posix_memalign(&block, 2 * alignment < 16 ? 16 : 2 * alignment, alignment + bytes))
        fail("out of memory");
    return (char *)block + alignment;
#else
    size_t page = (size_t)sysconf(_SC_PAGESIZE), room = (bytes / page + 1) * page;
    char *block = mmap(NULL, room + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (block == MAP_FAILED || mprotect(block, room, PROT_READ | PROT_WRITE))
        fail("out of memory");
    return block + (room - bytes) / alignment * alignment;
#endif
}

/* Nothing is reused, and the process is short. */
void release_memory(void)
{
}

int watched_call(void)
{
    return call_model();
}

int main(void)
{
    serve_calls();
    return 0;
}
