/* Each context's launches that still wait for their figures, and what becomes of them when the
 * context faults or ends. One lock for each device guards all of its contexts. */
#ifndef SECTORLENS_CONTEXTS_H
#define SECTORLENS_CONTEXTS_H

#include <pthread.h>

#include "collector/instrument.h"
#include "collector/program/kernels.h"
#include "common/map.h"

/* Figures are drained once the oldest waiting launch is this old. */
#define DRAIN_AGE (1300 * MILLISECOND)

struct launch {
    struct launch_row row; /* `lost` until an instrument gives it figures */
    uint64_t ticket;       /* of its last state in the journal */
    uint32_t marker;       /* that the GPU writes when the launch has ended */
    uint32_t start_marker; /* that it writes before, if unwatched launches came first; else 0 */
    bool seen_running;     /* set by an instrument that can tell, after a fault */
    void *state;           /* the instrument's: where it will find the figures */
};

struct launch_list {
    struct launch *items;
    size_t count, capacity;
};

/* What a launch's function handle stands for in one context. */
struct function {
    uint64_t key;
    const struct kernel *kernel;
    struct resources resources;
    CUmodule module; /* filled in by the instrument that needs it */
};

struct device {
    pthread_mutex_t lock;
    CUdevice ordinal;
    void *state; /* the instrument's */
};

struct context {
    struct context *next;
    _Atomic(CUcontext) handle; /* NULL when it has been destroyed */
    struct device *device;
    void *state; /* the instrument's */
    struct map functions;
    unsigned unloads; /* that `functions` is up to date with */
    struct launch_list pending;
    int64_t oldest_pending_at, last_launch_at;
    int fault; /* the CUDA error, once a kernel has faulted */

    /* Markers are numbers that the GPU writes into host memory after launches. They tell what has
     * ended without waiting for the GPU, and they can still be read after a fault. */
    uint32_t *markers;
    CUdeviceptr markers_on_device;
    uint32_t last_marker, peer_marker;
    uint32_t stuck_marker; /* that a wait has already given up on */

    /* Launches that are not measured get no marker, to keep them cheap. */
    struct launch last_unwatched;
    int64_t unwatched;     /* since the GPU was last known to be idle */
    int64_t unawaited_seq; /* the last launch, unless the program has waited since */
};

/* Locks the device of `handle`, which is current on this thread. NULL if it cannot be tracked. */
struct context *context_lock(CUcontext handle);
void context_unlock(struct context *context);

/* The rest of this group needs the lock. */
struct function *context_function(struct context *context, CUfunction handle);
uint32_t context_mark(struct context *context, CUstream stream);
bool context_reached(const struct context *context, uint32_t marker);

/* Waits for `marker`, and gives up when it takes more than `patience`. Notices faults. */
bool context_wait_for(struct context *context, uint32_t marker, int64_t patience);

/* Waits for every pending launch; `patience` is for each. */
bool context_wait_for_pending(struct context *context, int64_t patience);

/* Waits for everything, as cuCtxSynchronize does. Notices faults. */
bool context_synchronize(struct context *context);

/* Writes a launch's present state. `launch` keeps its range's name, for the next state. */
void launch_post(struct launch *launch);

/* Frees what the launch owns, once its last state is posted. */
void launch_forget(struct launch *launch);

/* Has the instrument fill in the pending launches, and writes them. */
void context_drain(struct context *context);

/* Whether this is the last launch before waiting figures would grow too old. */
bool context_drain_is_due(const struct context *context);

/* Blames a launch and saves what can be saved. `call` is the program's call that failed, or NULL.
 */
void context_fault(struct context *context, int code, const char *call);

/* These take the lock themselves. */
void context_saw_fault(CUcontext handle, int code, const char *call);
void context_program_waited(CUcontext handle, bool for_everything);
void context_end(CUcontext handle);
void contexts_drain_device(CUdevice device);
void contexts_code_unloads(void);

/* While any stream is being captured, waiting for the GPU would break the capture. */
void contexts_capture_begins(CUcontext handle);
void contexts_capture_ends(void);
bool contexts_capturing(void);

/* At exit. Returns false if a kernel faulted. */
bool contexts_finish(void);

#endif
