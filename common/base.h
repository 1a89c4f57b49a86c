/* Small things that the collector, the schema and the tools all use. */
#ifndef SECTORLENS_BASE_H
#define SECTORLENS_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* A figure that was not measured. It is stored and printed as NULL, never as 0. */
#define UNKNOWN INT64_C(-1)

/* A function that can fail returns false or NULL, and leaves the cause here. */
struct error {
    char text[1024];
};

/* Sets the cause and returns false. */
PRINTF_LIKE(2) bool fail(struct error *error, const char *format, ...);

/* Monotonic time. */
int64_t now_ns(void);
void sleep_us(long microseconds);
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
uint64_t hash_text(uint64_t seed, const char *text);

/* Makes room for element `count` of a heap array. `array` is the address of its pointer. */
bool reserve(void *array, size_t *capacity, size_t count, size_t element_size);

/* A stretch of a longer string; it has no terminator of its own. */
struct slice {
    const char *text;
    size_t length;
};

struct slice trimmed(const char *text, size_t length);

/* Steps `cursor` to the next item of a list, without its blanks. Empty items are passed over. */
bool next_item(const char **cursor, const char *separators, struct slice *item);

bool starts_with(const char *text, const char *prefix);
bool contains_any(const char *text, const char *const *parts, size_t count);

/* Ignores letter case. */
bool slice_is(struct slice slice, const char *word);

/* A whole number. Blanks around it and digit groups (1,000 or 1_000) are accepted. */
bool parse_integer(struct slice text, int64_t *value);

/* The position of `word` among `names`, ignoring case, or -1. */
int find_word(struct slice word, const char *const *names, size_t count);

#endif
