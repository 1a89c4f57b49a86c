/* Each context's launches that still wait for their figures, and what becomes of them when the
 * context ends. One lock for each device guards all of its contexts. */
#ifndef SECTORLENS_CONTEXTS_H
#define SECTORLENS_CONTEXTS_H

#include <pthread.h>

#include "collector/instrument.h"
#include "collector/program/kernels.h"
#include "collector/tracking/waits.h"
#include "common/map.h"

#define MAX_DEVICES 64
#define BLACKWELL 10 /* as a device's `generation` */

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
    unsigned vain_waits; /* for earlier work, by its launches */
    CUmodule module;     /* filled in by the instrument that needs it */
};

struct device {
    pthread_mutex_t lock;
    CUdevice ordinal;
    int generation; /* the major number of its compute capability */
    void *state;    /* the instrument's */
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

    struct waits waits;
    unsigned vain_graph_waits;
    uint32_t peer_marker; /* of the last kernel that waits for other GPUs */

    /* Launches that are not measured get no marker, to keep them cheap. */
    struct launch last_unwatched;
    int64_t unwatched;     /* since the GPU was last known to be idle */
    bool held;             /* a stream may be waiting for a value in memory */
    int64_t unawaited_seq; /* the last launch, unless the program has waited since */
};

/* Locks the device of `handle`, which is current on this thread. NULL if it cannot be tracked. */
struct context *context_lock(CUcontext handle);
void context_unlock(struct context *context);
void context_relock(struct context *context);

/* The rest of this group needs the lock. */
struct function *context_function(struct context *context, CUfunction handle);

/* Writes a launch's present state. `launch` keeps its range's name, for the next state. */
void launch_post(struct launch *launch);

/* Tells the user that its figures include those of kernels that it launched from the device. */
void launch_includes_children(struct launch *launch);

/* Frees what the launch owns, once its last state is posted. */
void launch_forget(struct launch *launch);

/* Has the instrument fill in the pending launches, and writes them. */
void context_drain(struct context *context);

/* The same for those that have ended, while the others stay. `fill` sees only the former. */
void context_drain_ended(struct context *context, void (*fill)(struct context *context));

/* Whether this is the last launch before waiting figures would grow too old. */
bool context_drain_is_due(const struct context *context);

/* Writes the pending launches. Those with no figures get `reason`, unless they have a better one.
 */
void context_settle(struct context *context, const char *reason);

/* These take the lock themselves. */
void context_saw_fault(CUcontext handle, int code, const char *call);
void context_program_waited(CUcontext handle, bool for_everything);
void context_end(CUcontext handle);
void context_expect_hold(CUcontext handle);
void contexts_drain_device(CUdevice device);
void contexts_code_unloads(void);

/* Drains figures that are growing old, unless a call that may end a context is in progress. */
void contexts_catch_up(void);
void contexts_release_begins(void);
void contexts_release_ends(void);

/* While any stream is being captured, waiting for the GPU would break the capture. */
void contexts_capture_begins(CUcontext handle);
void contexts_capture_ends(void);
bool contexts_capturing(void);

/* At exit. Returns false if a kernel faulted. */
bool contexts_finish(void);

#endif
