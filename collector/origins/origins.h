/* Who made a launch. The launching thread only notes addresses and Python's frames, and takes no
 * lock but this module's own. A thread of ours names each stack when it is first seen. */
#ifndef SECTORLENS_ORIGINS_H
#define SECTORLENS_ORIGINS_H

#include "schema/rows.h"

/* Until this is called, and if it fails, every origin is zero. Needs an open journal. */
void origins_start(void);

/* Gives the stacks that still wait a while to reach the journal. */
void origins_finish(void);

/* This thread's stack. */
struct origin origin_here(void);

/* This thread may be about to hand a backward pass to one of PyTorch's own threads. */
void origins_expect_backward(void);

/* The origin at which a graph's node was captured; zero if it was not. Handles are reused, so
 * `kernel` must be the same too. */
void origins_keep_for_node(const void *node, const struct kernel_row *kernel, struct origin origin);
struct origin origin_of_node(const void *node, const struct kernel_row *kernel);

#endif
