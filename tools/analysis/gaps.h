/* What becomes of the bytes that a request fetches and does not use. */
#ifndef SECTORLENS_GAPS_H
#define SECTORLENS_GAPS_H

#include "tools/analysis/explanation.h"

/* For the request of the access's verdict, whose runs and stride must be filled in. */
enum gaps find_gaps(const struct access *access);

/* Whether each thread goes on to load, or store, all of the aligned `bytes` (at most 32) around its
 * address, in this access or in others to the array. */
bool thread_covers(const struct access *access, int64_t bytes);

#endif
