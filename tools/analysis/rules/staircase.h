/* Fits a function of one number v: a sum of bytes * ((v + shift) / divisor). Every way of taking an
 * index apart has this form, since v % d is v - d * (v / d). */
#ifndef SECTORLENS_STAIRCASE_H
#define SECTORLENS_STAIRCASE_H

#include "tools/analysis/rules/bounds.h"

#define MAX_STAIRS 7

/* The function rises by `bytes` between two values, with `from` below `to`. */
struct rise {
    int64_t from, to, bytes;
};

struct staircase {
    struct stair {
        int64_t divisor, bytes;
        struct range bracket; /* holds all divisors that would have fitted as well */
    } stairs[MAX_STAIRS];     /* by rising divisor */
    size_t count;
    int64_t shift;
    bool guessed; /* another divisor would have fitted as well, and nothing spoke for this one */
};

/* What makes one divisor likelier than its neighbours. */
struct stair_hints {
    int64_t total; /* elements in the launch, which an array's dimensions divide */
    int64_t width;
    int64_t start; /* how far above its lowest address the access starts */
    bool only_linear;
};

/* Reorders and overwrites `rises`. */
bool staircase_fit(struct staircase *staircase, struct rise *rises, size_t count,
                   const struct stair_hints *hints);

int64_t staircase_at(const struct staircase *staircase, int64_t value);

/* Whether each divisor divides the next, so that they cut v into digits. */
bool staircase_is_nested(const struct staircase *staircase);

/* What one step in digit `number` of a nested staircase adds. */
int64_t staircase_digit_bytes(const struct staircase *staircase, size_t number);

#endif
