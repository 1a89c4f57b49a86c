/* The steps of fitting a rule, for the files of this folder. */
#ifndef SECTORLENS_FIT_H
#define SECTORLENS_FIT_H

#include "tools/analysis/rules/rule.h"

#define MAX_COORDINATES 7

/* Numbers that together say which thread and iteration is meant. The address is sought as a sum of
 * one staircase in each. With a `key`, it may also hold any value that follows from the key. */
struct coordinates {
    struct coordinate {
        source source;
        int64_t modulus; /* 0 for none */
    } of[MAX_COORDINATES];
    size_t count;
    expression key;
};

struct fit {
    struct rule rule; /* only its digits, twist and origin */
    bool guessed;     /* as in a staircase */
};

/* Fits what is left of the addresses after `twist`, which may be NULL. */
bool fit_coordinates(struct fit *fit, const struct loop *loop,
                     const struct coordinates *coordinates, expression twist, bool use_held_out);

/* Fits in each usual set of coordinates until `accept` takes the result. */
typedef bool acceptance(struct rule *rule, const struct loop *loop, bool needs_proof);
bool fit_any_coordinates(struct rule *rule, const struct loop *loop, expression twist,
                         acceptance *accept);

/* Makes the rule's pattern from its parts, with no conditions yet. */
void rule_assemble(struct rule *rule, const struct loop *loop);

/* Whether the assembled rule gives every sampled address. */
bool rule_gives_samples(const struct rule *rule, const struct loop *loop);

/* Finds the conditions under which a thread takes part, and simulates the rule with them. */
void rule_fit_conditions(struct rule *rule, const struct loop *loop);

/* Parts that no sum of staircases can give. Returns how many it found to try. */
#define MAX_TWISTS 6
size_t find_twists(const struct loop *loop, expression twists[MAX_TWISTS]);

#endif
