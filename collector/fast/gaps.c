#include "collector/fast/gaps.h"

#include "collector/fast/activity.h"
#include "collector/journal.h"
#include "collector/threads.h"

#define STREAM_SLOTS 256
#define STREAM_PATIENCE SECOND
#define PHASE_ERROR 500 /* nanoseconds, at most */

/* Streams are numbered in order, so few share a slot. */
static struct stream {
    pthread_mutex_t lock;
    _Atomic int64_t launched_at; /* its newest kernel */
    _Atomic int64_t measured;    /* `measured_calls` at its last gap */
} streams[STREAM_SLOTS];

static _Atomic int64_t measured_calls, ended_until;
static _Thread_local bool holds_stream;

static void make_locks(void) {
    for (size_t i = 0; i < STREAM_SLOTS; i++)
        pthread_mutex_init(&streams[i].lock, NULL);
}

static struct stream *stream_of(const struct call *call) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_locks);
    return &streams[(uint64_t)call->stream_id % STREAM_SLOTS];
}

/* The kernel waits for `before`, then until its time is `phase` plus a multiple of `period`, and
 * then for `after`. As PTX, every driver can load it for every GPU. */
CUfunction gaps_load(void) {
    static const char code[] =
        ".version 7.0\n.target sm_75\n.address_size 64\n"
        ".visible .entry " GAP_KERNEL "(.param .u64 before, .param .u64 phase,\n"
        "                              .param .u64 period, .param .u64 after) {\n"
        "    .reg .u64 %until, %x, %period;\n"
        "    .reg .pred %early;\n"
        "    mov.u64 %until, %globaltimer;\n"
        "    ld.param.u64 %x, [before];\n"
        "    add.u64 %until, %until, %x;\n"
        "    ld.param.u64 %x, [phase];\n"
        "    ld.param.u64 %period, [period];\n"
        "    sub.u64 %x, %until, %x;\n"
        "    rem.u64 %x, %x, %period;\n"
        "    sub.u64 %until, %until, %x;\n"
        "    add.u64 %until, %until, %period;\n"
        "    ld.param.u64 %x, [after];\n"
        "    add.u64 %until, %until, %x;\n"
        "again:\n"
        "    mov.u64 %x, %globaltimer;\n"
        "    setp.lt.u64 %early, %x, %until;\n"
        "    @%early bra again;\n"
        "}\n";
    char name[64];
    CUmodule module;
    CUfunction kernel;
    CUresult result = driver.cuModuleLoadData(&module, code);
    if (!result)
        result = driver.cuModuleGetFunction(&kernel, module, GAP_KERNEL);
    if (!result)
        return kernel;
    driver_error_name((int)result, name, sizeof name);
    journal_warn("no_gaps",
                 "cannot load the kernel that keeps launches apart (%s), so those that follow "
                 "each other closely will have joint counts",
                 name);
    return NULL;
}

bool call_is_bracketed(const struct call *call) {
    return call_launches_from_device(call) || (call->graph && !call->graph->counted);
}

/* Without a phase, it waits for a whole sample. */
static void launch_gap(CUstream stream, CUfunction kernel, struct beat beat, unsigned threads) {
    bool in_step = beat.period && beat.phase != UNKNOWN;
    int64_t before = CLOCK_MARGIN + PHASE_ERROR + (in_step ? 0 : beat.period);
    int64_t phase = in_step ? beat.phase % beat.period : 0;
    int64_t period = in_step ? beat.period : 1;
    int64_t after = PHASE_ERROR; /* the next kernel takes more than the margin to start */
    if (kernel)
        driver.cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, stream,
                              (void *[]){&before, &phase, &period, &after}, NULL);
}

/* Work that is not measured needs a gap only if it may be following some that is. */
static bool needs_gap(const struct call *call, struct beat beat) {
    int64_t measured = measured_calls;
    bool follows = atomic_exchange(&stream_of(call)->measured, measured) != measured;
    return beat.period && (follows || call->measured);
}

/* A gap would make a launch that may start early wait for the one ahead. */
void gaps_before_launch(const struct call *call, CUfunction kernel, struct beat beat) {
    holds_stream = lock_within(&stream_of(call)->lock, STREAM_PATIENCE);
    stream_of(call)->launched_at = INT64_MAX;
    if (call_is_bracketed(call) || (!call->starts_early && needs_gap(call, beat)))
        launch_gap(call->stream, kernel, beat, 1);
}

void gaps_after_launch(const struct call *call, CUfunction kernel) {
    if (call_is_bracketed(call))
        launch_gap(call->stream, kernel, (struct beat){0}, CLOSING_GAP_THREADS);
    measured_calls += call->measured;
    stream_of(call)->launched_at = activity_now();
    if (holds_stream)
        pthread_mutex_unlock(&stream_of(call)->lock);
}

/* A gap needs room on an SM, and a copy may not. A kernel that fills the GPU could be waiting for
 * this very copy, so there is no gap while one may be running on another stream. */
void gaps_before_transfer(const struct call *call, CUfunction kernel, struct beat beat) {
    const struct stream *own = stream_of(call);
    for (const struct stream *other = streams; other < streams + STREAM_SLOTS; other++)
        if (other != own && other->launched_at > ended_until)
            return;
    if (needs_gap(call, beat))
        launch_gap(call->stream, kernel, beat, 1);
}

void gaps_saw_watermark(int64_t watermark) {
    ended_until = watermark;
}
