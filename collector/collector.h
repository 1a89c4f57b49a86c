/* What every part of the collector shares: its options, and its rules for locks and waits.
 *
 * Locks are taken in this order, and never two of one rank:
 *   1. A device's (tracking/contexts.h). A launch holds it from its entry to its return. In fast/,
 *      it holds its stream's instead while the driver has the call.
 *   2. Patching (lanes/modules.c); sweeping (fast/sweeper.c); a sampler's decoding, then reading.
 *   3. Those held while a lower one is taken: the list of contexts, graphs, and the ledger.
 *   4. Each table's own: kernels, NVTX, selection, stalls, the keeper's, echo, and the others of
 *      fast/, lanes/ and origins/.
 *   5. The journal's.
 * Only the first two are held while the GPU is waited for. NVIDIA's libraries may hold their own
 * locks in a resource callback, so only a context's end takes a device's lock there.
 *
 * Wherever the program's threads wait for the GPU (tracking/waits.h), the disk or one of our
 * threads, they have a deadline. A wait for a device's lock lasts as long as its holder's. CUPTI's
 * own wait for a kernel that it counts cannot be bounded, and tracking/stalls.h reports it. */
#ifndef SECTORLENS_COLLECTOR_H
#define SECTORLENS_COLLECTOR_H

#include <stdatomic.h>

#include "common/options.h"

/* Set before the first callback, and never changed. */
extern struct options options;

/* False before the start, after the end, and in a forked child. */
extern atomic_bool collecting;

#endif
