/* A stand-in for NVIDIA's libraries, for testing failure paths and attribution without a GPU.
 *
 * Every kernel does the same: each block makes one request that stores 4 bytes a lane, 8 bytes
 * apart, from the address in its first argument. So a launch has grid.x requests and 8 * grid.x
 * sectors, and figures on the wrong launch show. A kernel named "faulting" then faults, and one
 * named "sprawling" does it at a hundred sites. One named "waiting" does not end until one named
 * "releasing" runs; see holds.c. One with "parent" in its name launches CHILD_BLOCKS from the
 * device.
 *
 * These variables make things go wrong:
 *   STANDIN_START_ERROR      what starting the Range Profiler or sampling returns, such as 35 or 26
 *   STANDIN_START_DEVICE     the only device where it does so
 *   STANDIN_SUBSCRIBE_ERROR  what subscribing returns, such as 39
 *   STANDIN_RANGE_ERROR      1 or -1: the first batch gains or loses its first range; 2: it gains
 * one and loses its last STANDIN_PATCH_ERROR      what sanitizerPatchModule returns
 *   STANDIN_REFUSED_PATCH    a callback that sanitizerPatchInstructions refuses
 *   STANDIN_ADD_ERROR        what sanitizerAddPatches returns
 *   STANDIN_FAULT            the error that a fault gives, in place of 700
 *   STANDIN_NEW_CHIP         1: CUPTI knows the chip only by its availability image; 2: not at all
 *   STANDIN_DECODE_NS        how long a sample takes to decode
 *   STANDIN_SAMPLE_BYTES     how much of an image one takes
 *   STANDIN_HOLE_AT          samples are dropped around a launch of this many blocks
 *   STANDIN_OTHER_AT         another process runs beside a launch of this many blocks
 *   STANDIN_NO_RECORD_AT     a launch of this many blocks gets no activity record
 *   STANDIN_DRIVER           the driver's version, in place of 13000
 * STANDIN_DEVICES is the number of GPUs (1), and STANDIN_CUBIN a file that every module holds. */
#ifndef SECTORLENS_STANDIN_H
#define SECTORLENS_STANDIN_H

#include <cuda.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"

#define MAX_DEVICES 8
#define MAX_FUNCTIONS 32
#define MAX_NODES 16
#define MAX_THREADS 1024
#define SECTORS_PER_BLOCK 8U
#define CHILD_BLOCKS 3U
#define LANE_STRIDE 8U
#define LAUNCH_LATENCY 3000 /* nanoseconds */

struct CUfunc_st {
    char name[128];
    CUmodule module;
};

struct CUmod_st {
    CUcontext context;
    atomic_bool patched;
    struct CUfunc_st functions[MAX_FUNCTIONS];
    size_t function_count;
};

struct CUctx_st {
    CUdevice device;
    _Atomic CUresult fault;
    struct CUmod_st module;
};

/* One kernel on its way through the GPU. */
struct grid {
    CUfunction function;
    unsigned blocks, threads;
    CUdeviceptr address;
    uint64_t id;
    unsigned turns; /* of the loop that it is the body of; else 0 */
};

struct CUgraphNode_st {
    struct grid grid;
    bool disabled;
};

/* A chain of kernels. */
struct CUgraph_st {
    struct CUgraphNode_st nodes[MAX_NODES];
    size_t count;
};

struct driver_call {
    uint32_t id;
    const char *name;
    const void *arguments;
    CUresult result;
    uint32_t correlation;
};

/* Whichever library has a subscriber. The last may be NULL. */
struct tool {
    void (*call)(struct driver_call *call, bool entering);
    void (*run)(CUcontext context, const struct grid *grids, size_t count, bool graph);
    void (*context_ends)(CUcontext context);
    void (*module_loaded)(CUmodule module, const char *cubin, size_t size);
    void (*allocated)(CUdeviceptr address, size_t size);
};
extern const struct tool *standin_tool;

CUcontext standin_context(void);

/* Adds the grid to the graph that `stream` is capturing. False if it is capturing none. */
bool standin_capture(CUstream stream, const struct grid *grid);

/* Breaks a capture in progress, as anything that waits for the GPU does. */
void standin_disturb_capture(void);

CUgraph standin_end_capture(void);
void standin_begin_capture(CUstream stream);

/* Nothing later in `stream` ends until the release. One stream can be held at a time. */
void standin_hold(CUstream stream);
void standin_release(void);

bool standin_is_held(CUstream stream);

/* Gives work its time on the GPU and its activity record, if those are enabled; see
 * cupti_activity.c. A memset has no grid. */
void standin_time(const struct grid *grid, size_t bytes, CUstream stream, uint32_t correlation,
                  bool in_graph);

/* Gives times to the work that a hold has kept waiting. */
void standin_time_released(void);

/* Starts work as soon as it can, and returns when that is. The sample of that time counts it. */
int64_t standin_begin(CUdevice device, int64_t not_before, uint64_t blocks, uint64_t sectors);

/* Waits without limit for a held stream, as NVIDIA's libraries do. */
void standin_wait_idle(void);

/* Makes each node of the captured graph the hidden body of a loop. */
void standin_loop(CUgraph captured, unsigned turns);

/* Does what the patch would with `settings`, a launch's callback data. */
void standin_trace(const struct grid *grid, uint64_t settings);

static inline long standin_setting(const char *name, long otherwise) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

/* Functions lie a megabyte apart, by their names' first letters. */
static inline uint64_t standin_code_address(const char *name) {
    return ((uint64_t)name[0] << 28) + ((uint64_t)strlen(name) << 20);
}

#endif
