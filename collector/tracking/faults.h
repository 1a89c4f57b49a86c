/* Which launch a fault is laid on, and what becomes of the others. */
#ifndef SECTORLENS_FAULTS_H
#define SECTORLENS_FAULTS_H

#include "collector/tracking/contexts.h"

/* Blames a launch and saves what can be saved. `call` is the program's call that failed, or NULL.
 * Needs the device's lock. */
void context_fault(struct context *context, int code, const char *call);

/* In any context of the process. */
bool faults_seen(void);

#endif
