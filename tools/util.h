/* Memory, lists and failure for the sectorlens command. It is a short-lived process: what it
 * allocates lives until it exits. */
#ifndef SECTORLENS_UTIL_H
#define SECTORLENS_UTIL_H

#include <stdlib.h>

#include "common/map.h"
#include "schema/rows.h"

#define EXIT_TROUBLE 2

/* Prints one line on standard error, and exits with EXIT_TROUBLE. */
PRINTF_LIKE(1) _Noreturn void die(const char *format, ...);

void *allocate(size_t count, size_t size);
void *map_entry(struct map *map, uint64_t key, size_t size); /* map_obtain, but never NULL */

#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Adds a zeroed element to a LIST, and gives a pointer to it. */
#define APPEND(list)                                                                               \
    ((__typeof__((list).items))list_append(&(list).items, &(list).count, &(list).capacity,         \
                                           sizeof(__typeof__(*(list).items))))
void *list_append(void *items, size_t *count, size_t *capacity, size_t size);

#define EACH_ITEM(item, list)                                                                      \
    for (__typeof__(&*(list).items) item = (list).items;                                           \
         item && item < (list).items + (list).count; item++)
#define SORT(list, compare)                                                                        \
    ((list).count ? qsort((list).items, (list).count, sizeof(__typeof__(*(list).items)), compare)  \
                  : (void)0)
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* For qsort, on int64_t or on addresses. */
int by_number(const void *left, const void *right);

struct sentences {
    const char **items;
    size_t count, capacity;
};

PRINTF_LIKE(1) char *format(const char *pattern, ...);
#define SAY(sentences, ...) (*APPEND(*(sentences)) = format(__VA_ARGS__))

/* NaN, which is how a ratio is unknown, if either is UNKNOWN or the divisor is 0. */
double ratio(int64_t dividend, int64_t divisor);

#endif
