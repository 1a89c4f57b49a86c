/* Address rules: an address as a linear function of the thread, the block and the iteration. */
#ifndef SECTORLENS_RULE_H
#define SECTORLENS_RULE_H

#include "tools/analysis/footprint.h"

/* With a split, threadIdx.x stands as X = x % split and X_HIGH = x / split. */
enum term { X, X_HIGH, Y, Z, BLOCK_X, BLOCK_Y, BLOCK_Z, STEP, TERM_COUNT };

static inline enum term thread_term(int axis) {
    return axis ? (enum term)(Y + axis - 1) : X;
}

/* How far a rule holds. Each takes in those before it. */
enum reach {
    FITS_NOTHING,
    FITS_LANES, /* within each request */
    FITS_BLOCK, /* across the warps of a block, at one iteration */
    FITS_ALL,   /* across blocks and iterations */
};

struct rule {
    enum reach reach;
    uint32_t split;
    int64_t bytes[TERM_COUNT]; /* for one step in the term; 0 unless known */
    bool known[TERM_COUNT];
    uint64_t origin; /* where all terms are 0; short of FITS_ALL, for one sample only */
};

/* The rule that goes furthest while it fits every one of a launch's samples at a site. */
struct rule rule_fit(const struct traced_site *site, const struct shape *shape);

/* Whether the rule also fits another launch's samples, from an origin of their own. */
bool rule_fits(const struct rule *rule, const struct traced_site *site, const struct shape *shape);

void rule_terms(const struct rule *rule, const uint32_t thread[3], int64_t terms[TERM_COUNT]);
int64_t rule_thread_offset(const struct rule *rule, const uint32_t thread[3]);

/* The address that thread (0, 0, 0) of the sample's block would have had. */
uint64_t rule_block_origin(const struct rule *rule, const struct sample_row *sample,
                           const uint32_t block[3]);

/* "alloc1 + 16384*threadIdx.x + 4*threadIdx.y". NULL for a rule that fits nothing. */
const char *rule_text(const struct rule *rule, const struct traced_site *site);

#endif
