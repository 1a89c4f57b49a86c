/* Says which measured launch is stuck, where the instrument can be the cause. The launching thread
 * may be stuck too, with the device's lock, so this keeps a list and a lock of its own. */
#ifndef SECTORLENS_STALLS_H
#define SECTORLENS_STALLS_H

#include "collector/tracking/contexts.h"

/* Watches a launch from before its call, which is not over until it is given a marker. Both need
 * the device's lock. */
void stalls_watch(const struct context *context, const struct launch *launch);
void stalls_marked(const struct context *context, uint32_t marker);

/* The context's launches will never end, and that is no stall. */
void stalls_forget(const struct context *context);

/* To be called several times a second. `command` is the program's. */
void stalls_check(const char *command);

#endif
