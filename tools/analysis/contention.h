/* How many atomics fall on one address. */
#ifndef SECTORLENS_CONTENTION_H
#define SECTORLENS_CONTENTION_H

#include "tools/analysis/explanation.h"

/* Updates for each address. Each is at least 1. */
struct crowding {
    double in_request, in_thread, in_block;
    double in_launch; /* over all elements of the access's range */
};

struct crowding find_crowding(const struct access *access, const struct shape *shape);

/* Whether combining the updates first would leave far fewer. */
bool is_contended(const struct access *access, const struct crowding *crowding);

#endif
