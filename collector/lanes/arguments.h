/* The arguments of the launches since the last drain. They are copied at the launch, since nobody
 * knows until the drain which launches bring a new trace. Needs the device's lock. */
#ifndef SECTORLENS_ARGUMENTS_H
#define SECTORLENS_ARGUMENTS_H

#include "collector/lanes/modules.h"
#include "collector/lanes/share.h"

/* Starts zeroed. Its owner sets `used` to 0 at a drain, and frees `bytes` at the end. */
struct argument_store {
    char *bytes;
    size_t used;
};

/* Asks the driver, once for each kernel, where its parameters lie. */
void arguments_learn_layout(struct code *kernel, CUfunction handle);

/* For a call that the driver has accepted. Keeps nothing if the store is full. */
void arguments_keep(struct argument_store *store, struct table_share *share,
                    const struct call *call);

/* Gives the launch's trace each scalar parameter, and each pointer inside a larger one. */
void arguments_describe(struct launch *launch);

#endif
