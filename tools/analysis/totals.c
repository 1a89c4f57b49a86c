#include "tools/analysis/totals.h"

#include <math.h>

#include "tools/analysis/figures.h"

#define NOTABLE_OVERLAP 0.01 /* of the busy time */

/* Joint traffic cannot be shared out among kernels, so it is of no use once some are picked out.
 * Other modes count overlapping launches one by one, and then fast mode's figures would repeat
 * theirs. */
double program_sum(const struct profile *profile, enum figure figure) {
    const struct recording *recording = profile->recording;
    double sum = 0;
    bool any = false;
    bool joint = false;
    EACH_ITEM (item, profile->kernels) {
        const struct kernel *kernel = *item;
        const struct launch_sums *sums = kernel->counted ? kernel->counted : kernel->timed;
        if (!measured_launches(sums) ||
            (mode_of(kernel, sums) == MODE_FAST && profile->counting != MODE_FAST))
            continue;
        const int64_t alone = launches_run(sums) - sums->joint;
        if (alone)
            sum += (double)alone * figure_mean(sums, figure);
        joint |= sums->joint > 0;
        any = true;
    }
    if (joint)
        sum += picks_kernels(recording) ? NAN : ratio(recording->joint.sums[figure], 1);
    return any ? sum : NAN;
}

struct transfer_sums all_transfers(const struct recording *recording) {
    struct transfer_sums all = {0};
    EACH_ITEM (sums, recording->transfers) {
        all.count += sums->count;
        all.bytes += sums->bytes;
        all.timed += sums->timed;
        all.timed_bytes += sums->timed_bytes;
        all.duration_ns += sums->duration_ns;
    }
    return all;
}

struct transfer_sums transfers_like(const struct recording *recording,
                                    const struct transfer_sums *like) {
    EACH_ITEM (sums, recording->transfers)
        if (same_transfers(sums, like->kind, like->direction))
            return *sums;
    return (struct transfer_sums){.kind = like->kind, .direction = like->direction};
}

double transfer_time_ns(const struct transfer_sums *sums) {
    return sums->count && !sums->timed ? NAN : (double)sums->duration_ns;
}

double transfer_gigabytes_per_s(const struct transfer_sums *sums) {
    return ratio(sums->timed_bytes, sums->duration_ns);
}

static int gpu_order(const struct span *a, const struct span *b) {
    return a->run != b->run ? ORDER(a->run, b->run) : ORDER(a->device, b->device);
}

static int by_start(const void *left, const void *right) {
    const struct span *a = left;
    const struct span *b = right;
    const int order = gpu_order(a, b);
    return order ? order : ORDER(a->start_ns, b->start_ns);
}

/* In the order of their starts, each span adds the part that lies past all earlier ends. */
void find_overlap(struct profile *profile) {
    const struct recording *recording = profile->recording;
    int64_t all = 0;
    int64_t busy = 0;
    int64_t covered = 0;
    SORT(recording->spans, by_start);
    EACH_ITEM (span, recording->spans) {
        const int64_t end = span->start_ns + span->duration_ns;
        if (span == recording->spans.items || gpu_order(span - 1, span) != 0)
            covered = span->start_ns;
        all += span->duration_ns;
        busy += MAX(end - MAX(covered, span->start_ns), 0);
        covered = MAX(covered, end);
    }
    profile->busy_ns = recording->spans.count ? (double)busy : NAN;
    profile->overlap_ns = (double)all - profile->busy_ns;
}

bool overlaps(const struct profile *profile) {
    return profile->overlap_ns > NOTABLE_OVERLAP * profile->busy_ns;
}
