#include "collector/tracking/selection.h"

#include <pthread.h>

#include "collector/collector.h"
#include "collector/journal.h"
#include "collector/program/nvtx.h"
#include "common/map.h"

struct shape_count {
    uint64_t key;
    int64_t launches;
};

static const char launch_skip[] = "launch_skip";
static const char launch_count[] = "launch_count";
static const char per_shape_limit[] = "per_shape_limit";

static atomic_int program_wish = -1; /* until it starts or stops the profiler */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t matching;
static struct map shapes;

void selection_set_started(bool started) {
    program_wish = started;
}

static int64_t count_shape(const struct launch_row *launch, int change) {
    if (options.per_shape == INT64_MAX)
        return 0;
    uint64_t key = (uint64_t)shape_id(launch->kernel, &launch->shape) ^ launch->origin.key;
    struct shape_count *shape = map_obtain(&shapes, key, sizeof *shape);
    return shape ? shape->launches += change : 0;
}

static bool inside_ranges(void) {
    static atomic_bool hinted;
    if (nvtx_inside(options.nvtx_include))
        return true;
    if (!hinted && nvtx_another_thread_inside(options.nvtx_include)) {
        hinted = true;
        journal_warn("nvtx_other_thread",
                     "--nvtx-include leaves out launches that other threads make while the range "
                     "is open, such as PyTorch's backward pass, because a pushed range belongs to "
                     "its thread. A start/end range (nvtxRangeStart, torch.cuda.nvtx.range_start) "
                     "covers all threads");
    }
    return false;
}

static bool is_started(void) {
    int wish = program_wish;
    return wish < 0 ? options.profile_from_start : wish;
}

bool selection_is_open(void) {
    return is_started() && (!*options.nvtx_include || nvtx_inside(options.nvtx_include));
}

const char *selection_judge(const struct launch_row *launch, bool wanted, bool peer) {
    if (peer)
        return "peer_kernel";
    if (!is_started())
        return "profiler_stopped";
    if (!wanted)
        return "kernel_filter";
    if (*options.nvtx_include && !inside_ranges())
        return "nvtx_filter";
    const char *reason = NULL;
    pthread_mutex_lock(&lock);
    if (++matching <= options.skip)
        reason = launch_skip;
    else if (matching - options.skip > options.count)
        reason = launch_count;
    else if (count_shape(launch, 1) > options.per_shape)
        reason = per_shape_limit;
    pthread_mutex_unlock(&lock);
    return reason;
}

void selection_undo(const struct launch_row *launch, const char *reason) {
    pthread_mutex_lock(&lock);
    if (!reason || reason == per_shape_limit)
        count_shape(launch, -1);
    if (!reason || reason == per_shape_limit || reason == launch_skip || reason == launch_count)
        matching--;
    pthread_mutex_unlock(&lock);
}
