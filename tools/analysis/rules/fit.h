/* The steps of fitting a rule, for the files of this folder. */
#ifndef SECTORLENS_FIT_H
#define SECTORLENS_FIT_H

#include "tools/analysis/rules/rule.h"
#include "tools/analysis/rules/staircase.h"

#define MAX_COORDINATES 7

/* Numbers that together say which thread and iteration is meant. The address is sought as a sum of
 * one staircase in each. With a `key`, it may also hold any value that follows from the key. */
struct coordinates {
    struct coordinate {
        source source;
        int64_t modulus; /* 0 for none */
        bool linear;     /* it may have no stair but its slope */
    } of[MAX_COORDINATES];
    size_t count;
    expression key;
    bool tolerant; /* of a minority of addresses that do not fit */
};

/* What the totals of the whole launch say of a rule. */
enum evidence { AGAINST, NO_EVIDENCE, FOR };

struct fit {
    struct rule rule; /* only its digits, twist and origin */
    struct staircase staircases[MAX_COORDINATES];
    bool guessed;      /* as in a staircase */
    bool ambiguous;    /* the samples leave some divisor open */
    bool loop_misfits; /* the fit failed at the iteration */
    enum evidence by_sum;
};

/* Fits what is left of the addresses after `twist`, which may be NULL. */
bool fit_coordinates(struct fit *fit, const struct loop *loop,
                     const struct coordinates *coordinates, expression twist, bool use_held_out);

/* Fits in each usual set of coordinates until `weigh` speaks for a result, or has nothing against
 * one that is not ambiguous. If `rule` is empty, it gets the first that gives the samples. */
typedef enum evidence weighing(struct fit *fit, const struct loop *loop);
bool fit_any_coordinates(struct rule *rule, const struct loop *loop, expression twist,
                         weighing *weigh);

/* Makes the rule's pattern from its parts, with no conditions yet. */
void rule_assemble(struct rule *rule, const struct loop *loop);

/* Finds the conditions under which a thread takes part, and simulates the rule with them. */
void rule_fit_conditions(struct rule *rule, const struct loop *loop);

bool sums_agree(uint64_t sum, const struct traced_site *traced);

/* Holds the staircases against the sum of all addresses, and may move a divisor to match it. */
enum evidence settle_by_sum(struct fit *fit, const struct loop *loop,
                            const struct coordinates *coordinates);

/* Lanes with one key share a row, so the rows' part of the sum is a multiple of their number. */
enum evidence weigh_rows_by_sum(const struct rule *rule, const struct loop *loop);

/* Parts that no sum of staircases can give. Returns how many it found to try. */
#define MAX_TWISTS 6
size_t find_twists(const struct loop *loop, expression twists[MAX_TWISTS]);

#endif
