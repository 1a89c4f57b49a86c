/* Brings records and samples together, again and again, on a thread of its own. */
#ifndef SECTORLENS_SWEEPER_H
#define SECTORLENS_SWEEPER_H

#include "collector/fast/sampler.h"
#include "collector/tracking/contexts.h"

bool sweeper_start(struct error *error);

/* Also closes the samplers. */
void sweeper_stop(void);

void sweeper_add_sampler(int device, struct sampler *sampler);

/* Settles the context's launches, and waits for those that run for as long as some keep ending.
 * The rest become pending, with markers that are never reached. Needs the device's lock. */
void sweeper_drain(struct context *context);

#endif
