/* CUPTI's activity records. Work in a stream runs one after another, by the host's clock. */
#include <stdbool.h>

#include <cupti_activity.h>
#include <pthread.h>

#include "tests/standin/standin.h"

#define STREAM_SLOTS 64
#define DURATION 2000

struct work {
    struct work *next;
    struct grid grid;
    bool is_kernel, in_graph, is_held;
    size_t bytes;
    CUstream stream;
    CUdevice device;
    uint32_t correlation;
    int64_t start, end; /* 0 while they are not known */
    uint8_t *buffer;
    size_t size;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct work *first, **last = &first;
static int64_t busy_until[MAX_DEVICES][STREAM_SLOTS];
static CUpti_BuffersCallbackRequestFunc ask;
static CUpti_BuffersCallbackCompleteFunc give;

static bool is_named(const struct work *work, const char *name) {
    return work->is_kernel && strcmp(work->grid.function->name, name) == 0;
}

/* Timing makes a kernel store one sector more. A memset is a kernel of the driver's. */
static void begin(struct work *work) {
    int64_t *stream = &busy_until[work->device][(uintptr_t)work->stream % STREAM_SLOTS];
    uint64_t blocks = work->is_kernel ? work->grid.blocks * MAX(work->grid.turns, 1) : 1;
    bool is_gap = is_named(work, "sectorlens_gap");
    uint64_t sectors = work->is_kernel + (is_gap ? 0 : blocks * SECTORS_PER_BLOCK);
    int64_t duration = is_gap ? (int64_t)work->grid.address + LAUNCH_LATENCY : DURATION;
    work->start = standin_begin(work->device, *stream, blocks, sectors);
    work->end = *stream = work->start + duration;
}

void standin_time(const struct grid *grid, size_t bytes, CUstream stream, uint32_t correlation,
                  bool in_graph) {
    size_t most;
    struct work *work = ask ? malloc(sizeof *work) : NULL;
    if (!work)
        return;
    *work = (struct work){.grid = grid ? *grid : (struct grid){0},
                          .is_kernel = grid,
                          .in_graph = in_graph,
                          .is_held = standin_is_held(stream),
                          .bytes = bytes,
                          .stream = stream,
                          .device = standin_context()->device,
                          .correlation = correlation};
    ask(&work->buffer, &work->size, &most);
    pthread_mutex_lock(&lock);
    if (!work->is_held || is_named(work, "waiting"))
        begin(work);
    if (work->is_held || standin_context()->fault)
        work->end = 0;
    *last = work;
    last = &work->next;
    pthread_mutex_unlock(&lock);
}

void standin_time_released(void) {
    if (!ask)
        return;
    pthread_mutex_lock(&lock);
    for (struct work *work = first; work; work = work->next) {
        int64_t *stream = &busy_until[work->device][(uintptr_t)work->stream % STREAM_SLOTS];
        if (work->is_held && work->start)
            work->end = *stream = MAX(now_ns(), *stream) + MILLISECOND;
        else if (work->is_held)
            begin(work);
        work->is_held = false;
    }
    pthread_mutex_unlock(&lock);
}

static size_t write_record(const struct work *work, bool ended) {
    const uint64_t end = ended ? (uint64_t)work->end : 0;
    if (!work->is_kernel) {
        *(CUpti_ActivityMemset4 *)work->buffer =
            (CUpti_ActivityMemset4){.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                    .bytes = work->bytes,
                                    .start = ended ? (uint64_t)work->start : 0,
                                    .streamId = (uint32_t)(uintptr_t)work->stream,
                                    .end = end,
                                    .deviceId = (uint32_t)work->device,
                                    .correlationId = work->correlation};
        return sizeof(CUpti_ActivityMemset4);
    }
    *(CUpti_ActivityKernel9 *)work->buffer =
        (CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                .name = work->grid.function->name,
                                .start = ended ? (uint64_t)work->start : 0,
                                .streamId = (uint32_t)(uintptr_t)work->stream,
                                .end = end,
                                .deviceId = (uint32_t)work->device,
                                .correlationId = work->grid.turns ? 0 : work->correlation,
                                .graphNodeId = work->in_graph,
                                .gridX = (int32_t)work->grid.blocks,
                                .gridY = 1,
                                .gridZ = 1,
                                .blockX = (int32_t)work->grid.threads,
                                .blockY = 1,
                                .blockZ = 1};
    bool is_dropped = work->grid.blocks == standin_setting("STANDIN_NO_RECORD_AT", 0);
    return is_dropped ? 0 : sizeof(CUpti_ActivityKernel9);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    const int64_t now = now_ns();
    pthread_mutex_lock(&lock);
    for (last = &first; *last;) {
        struct work *work = *last;
        bool ended = work->end && (flag || work->end <= now);
        if (!ended && !flag) {
            last = &work->next;
            continue;
        }
        *last = work->next;
        give(NULL, 0, work->buffer, work->size, write_record(work, ended));
        free(work);
    }
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record) {
    if (*record || !validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)buffer;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
    ask = funcBufferRequested;
    give = funcBufferCompleted;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    return kind && ask ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    return cuptiActivityEnable(kind);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize,
                                      void *value) {
    return attr && valueSize && value ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    *timestamp = (uint64_t)now_ns();
    return CUPTI_SUCCESS;
}
