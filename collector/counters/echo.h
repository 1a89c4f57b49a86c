/* Replay runs a kernel once for each pass, and the driver prints the kernel's printf output every
 * time. This holds that output back during a replayed launch, and lets one copy through.
 *
 * Swapping the program's `stdout` is the least that works. Left alone, the GPU tests' scenario
 * `effects` prints 21 lines for 3 on Hopper, and CUPTI has no setting for it. Redirecting file
 * descriptor 1 would take other threads' output too, which test_echo forbids. */
#ifndef SECTORLENS_ECHO_H
#define SECTORLENS_ECHO_H

#include "common/base.h"

/* From the one to the other, what this thread and the driver's write to `stdout` is held. Other
 * threads' is not. */
void echo_hold(void);
void echo_release(size_t passes);

/* Reduces the output of `passes` runs of each of several kernels to the last run's, in place.
 * Returns its size. Output that does not look repeated is left whole. */
size_t echo_reduce(char *text, size_t size, size_t passes);

#endif
