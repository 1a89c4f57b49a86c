/* Knowing what has ended on the GPU, and waiting for it with a deadline. A kernel may be waiting
 * for the very thread that we are on, so nothing here waits as cuCtxSynchronize does.
 *
 * Markers are numbers that the GPU writes into host memory after launches. They tell what has ended
 * without a driver call, and they can still be read after a fault.
 *
 * All but context_reached need the device's lock, and those that wait notice faults. */
#ifndef SECTORLENS_WAITS_H
#define SECTORLENS_WAITS_H

#include "collector/vendor/driver.h"

struct context;

struct waits {
    bool prepared;
    uint32_t *markers;
    CUdeviceptr markers_on_device;
    uint32_t last_marker, last_milestone;
    uint32_t stuck_marker;  /* that a wait has already given up on */
    CUevent idle;           /* completes after all work that came before it */
    int64_t waited_in_vain; /* for it, the last time; 0 if that wait ended well */
};

void waits_prepare(struct context *context);
void waits_release(struct context *context);

/* Returns 0, which counts as reached, where the GPU cannot write markers. */
uint32_t context_mark(struct context *context, CUstream stream);
bool context_reached(const struct context *context, uint32_t marker);

/* Waits for `marker`, and gives up when it takes more than `patience`. */
bool context_wait_for(struct context *context, uint32_t marker, int64_t patience);

/* Waits for every pending launch; `patience` is for each. */
bool context_wait_for_pending(struct context *context, int64_t patience);

/* Waits for all of the context's work, on every stream. A `patience` of a second or more begins
 * anew whenever the GPU passes a milestone. Work that was waited for in vain is not waited for as
 * long again. */
bool context_wait_idle(struct context *context, int64_t patience);

/* Shows, when the GPU gets there, that a long queue of unmeasured launches is moving. */
void context_add_milestone(struct context *context, CUstream stream);

/* Whether all of its work has ended, or does within a moment. */
bool context_is_idle(struct context *context);

#endif
