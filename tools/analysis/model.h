/* An access made from an expression alone, explained as a traced one would be. */
#ifndef SECTORLENS_MODEL_H
#define SECTORLENS_MODEL_H

#include "tools/analysis/profile.h"
#include "tools/analysis/rules/simulate.h"

struct modelled {
    struct site *site;
    bool exact; /* else its totals are estimated */
};

/* The pattern's address counts from the start of an aligned array. */
struct modelled model_site(struct pattern pattern);

#endif
