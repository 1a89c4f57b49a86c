#include "common/base.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

bool fail(struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

void sleep_us(long microseconds) {
    struct timespec span = {microseconds / 1000000, microseconds % 1000000 * 1000};
    nanosleep(&span, NULL);
}

static uint64_t stir(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

/* Row ids in databases are made from this, so its values must never change. */
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size) {
    uint64_t hash = stir(seed + size + 0x9e3779b97f4a7c15U);
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, MIN(sizeof word, size - at));
        hash = stir(hash ^ word) + 0x9e3779b97f4a7c15U;
    }
    return hash;
}

uint64_t hash_text(uint64_t seed, const char *text) {
    return hash_bytes(seed, text, text ? strlen(text) : 0);
}

bool reserve(void *array, size_t *capacity, size_t count, size_t element_size) {
    if (count < *capacity)
        return true;
    size_t wanted = MAX(count + 1, MAX(*capacity * 2, 4));
    void *elements;
    memcpy(&elements, array, sizeof elements);
    elements = reallocarray(elements, wanted, element_size);
    if (!elements)
        return false;
    memcpy(array, &elements, sizeof elements);
    *capacity = wanted;
    return true;
}

struct slice trimmed(const char *text, size_t length) {
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    return (struct slice){text, length};
}

bool next_item(const char **cursor, const char *separators, struct slice *item) {
    while (*cursor && **cursor) {
        size_t length = strcspn(*cursor, separators);
        *item = trimmed(*cursor, length);
        *cursor += length + ((*cursor)[length] != '\0');
        if (item->length)
            return true;
    }
    return false;
}

bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool contains_any(const char *text, const char *const *parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strstr(text, parts[i]))
            return true;
    return false;
}

bool slice_is(struct slice slice, const char *word) {
    return strlen(word) == slice.length && strncasecmp(slice.text, word, slice.length) == 0;
}

/* A separator counts only before a whole group of three digits: "1,5" is not fifteen. */
static bool separates_groups(struct slice text, size_t at) {
    size_t digits = 0;
    while (at + 1 + digits < text.length && isdigit((unsigned char)text.text[at + 1 + digits]))
        digits++;
    return (text.text[at] == ',' || text.text[at] == '_') && digits == 3;
}

bool parse_integer(struct slice text, int64_t *value) {
    text = trimmed(text.text, text.length);
    bool negative = text.length && text.text[0] == '-';
    size_t first = negative || (text.length && text.text[0] == '+');
    int64_t sum = 0;
    for (size_t at = first; at < text.length; at++) {
        if (at > first && separates_groups(text, at))
            continue;
        if (!isdigit((unsigned char)text.text[at]) || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, text.text[at] - '0', &sum))
            return false;
    }
    *value = negative ? -sum : sum;
    return first < text.length;
}

int find_word(struct slice word, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (slice_is(word, names[i]))
            return (int)i;
    return -1;
}
