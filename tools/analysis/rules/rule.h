/* Address rules: an address as an expression of the thread, the block, the iteration and values
 * loaded from memory. docs/rules.md describes the language and how a rule is checked. */
#ifndef SECTORLENS_RULE_H
#define SECTORLENS_RULE_H

#include "tools/analysis/rules/loop.h"
#include "tools/analysis/rules/simulate.h"

/* A number that a kernel takes apart: an enum variable, or one of these flat indices. */
typedef unsigned source;
enum {
    THREAD_NUMBER = VARIABLE_COUNT, /* through the block's dimensions */
    GRID_STRIDE,                    /* GLOBAL_X, plus the grid's width for each iteration */
    BLOCK_STRIDE,                   /* THREAD_NUMBER, plus the block's size for each iteration */
    BLOCK_CHUNK,                    /* BLOCK_STRIDE, where each block follows the one before */
};

expression source_value(source which, const struct shape *shape, int64_t iterations);
int64_t source_size(source which, const struct shape *shape, int64_t iterations);

/* bytes * ((source + shift) / divisor % size). The top digit needs no `%`. */
struct digit {
    source source;
    int64_t shift, divisor, size, bytes;
    bool top;
};

#define MAX_DIGITS 24
#define MAX_ROUNDS 32 /* of a loop whose stride doubles */

struct rule {
    struct pattern pattern; /* its address is NULL where there is no rule */

    /* The address is origin + the digits + twist + row_bytes * row. */
    int64_t origin;
    struct digit digits[MAX_DIGITS];
    size_t digit_count;
    expression twist; /* XOR, doubling strides, or divisors that are not nested; may be NULL */
    expression row;   /* a loaded value; may be NULL */
    int64_t row_bytes;
    bool rough;  /* it may be wrong at some addresses: good for estimates, and never printed */
    bool ragged; /* each thread's loop has a length of its own */

    struct simulation simulated;
    bool confirmed; /* `simulated` is exact, and equals the traced totals */
};

/* A rule without loaded values. It is fitted to some of the loop's requests, and true is returned
 * only if it gives all of them, and agrees with the totals of the whole launch. One that only gives
 * the requests is left in `rule`, as rough. */
bool rule_fit(struct rule *rule, const struct loop *loop);

/* A rough rule that gives most lanes, as where an index is clamped or wrapped at an image's edge.
 */
bool rule_fit_most(struct rule *rule, const struct loop *loop);

/* Whether the address is nothing but origin and digits. */
static inline bool rule_is_plain(const struct rule *rule) {
    return rule->pattern.address && !rule->twist && !rule->row;
}

/* What a rule with a loaded value says of one request: how the lanes differ. NULL if they may load
 * different values. */
expression lanes_part(const struct rule *rule);

/* The digit that steps least among those that `wanted` accepts, or NULL. */
const struct digit *finest_digit(const struct rule *rule,
                                 bool (*wanted)(const struct rule *, const struct digit *));

/* Where the digit changes: from lane to lane, in one thread's loop, or only between warps. */
bool digit_is_in_lanes(const struct rule *rule, const struct digit *digit);
bool digit_is_in_loop(const struct rule *rule, const struct digit *digit);
bool digit_is_beyond_lanes(const struct rule *rule, const struct digit *digit);

#endif
