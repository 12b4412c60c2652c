/* Memory that is freed all at once. Allocation never returns NULL: it jumps to `out_of_memory`. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ArenaBlock ArenaBlock;
typedef struct Cleanup Cleanup;

typedef struct {
    ArenaBlock *blocks;
    char *next, *end; /* the free part of the block that small objects share */
    Cleanup *cleanups;
    jmp_buf *out_of_memory;
} Arena;

/* `count` zeroed objects of `size` bytes. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *data, size_t count, size_t size);
/* Changes an allocation's size. Large ones move without leaving a copy behind. */
void *arena_resize(Arena *arena, void *data, size_t old_bytes, size_t new_bytes);
/* Gives a large allocation back early. Small ones stay until the arena goes. */
void arena_release(Arena *arena, void *data, size_t bytes);
/* Calls release(resource) when the arena is freed, so that a failure leaks no file or process. */
void arena_defer(Arena *arena, void (*release)(void *), void *resource);
void arena_free(Arena *arena);
/* An arena for temporary data: free it when done. After a failure, it is freed with `outer`. */
Arena *inner_arena(Arena *outer);

#define NEW(arena, T) ((T *)arena_alloc(arena, 1, sizeof(T)))
#define NEW_ARRAY(arena, T, count) ((T *)arena_alloc(arena, (size_t)(count), sizeof(T)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(array)[0]))

/* A growing array in an arena. All zero is empty. */
#define LIST(T)              \
    struct {                 \
        T *items;            \
        int count, capacity; \
    }

/* Just past the last item. An empty list may have no items to add to. */
#define LIST_END(list) ((list).count ? (list).items + (list).count : (list).items)

void *list_reserve(Arena *arena, void *items, int count, int *capacity, size_t item_size);

/* Evaluating `item` must not add to the same list. */
#define list_add(arena, list, item)                                                          \
    do {                                                                                     \
        (list)->items = list_reserve(arena, (list)->items, (list)->count, &(list)->capacity, \
                                     sizeof(list)->items[0]);                                \
        (list)->items[(list)->count] = (item);                                               \
        (list)->count++;                                                                     \
    } while (0)

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static inline int64_t round_up(int64_t a, int64_t multiple)
{
    return ceil_div(a, multiple) * multiple;
}

#endif
