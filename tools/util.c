#include "tools/util.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/escape.h"

void die(const char *format, ...) {
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    flockfile(stderr); /* for good, so that only one thread gives its cause */
    fputs("sectorlens: ", stderr);
    text_put(stderr, line);
    fputc('\n', stderr);
    exit(EXIT_TROUBLE);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(MAX(count, 1), size);
    if (!memory)
        die("out of memory");
    return memory;
}

void *map_entry(struct map *map, uint64_t key, size_t size) {
    void *entry = map_obtain(map, key, size);
    if (!entry)
        die("out of memory");
    return entry;
}

void *list_append(void *items, size_t *count, size_t *capacity, size_t size) {
    char *elements;
    if (!reserve(items, capacity, *count, size))
        die("out of memory");
    memcpy(&elements, items, sizeof elements);
    return memset(elements + (*count)++ * size, 0, size);
}

char *format(const char *pattern, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    if (length < 0)
        die("out of memory");
    return text;
}

double ratio(int64_t dividend, int64_t divisor) {
    return dividend == UNKNOWN || divisor <= 0 ? NAN : (double)dividend / (double)divisor;
}

int by_number(const void *left, const void *right) {
    return ORDER(*(const int64_t *)left, *(const int64_t *)right);
}
