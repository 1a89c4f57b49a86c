/* How long a library's operation would take with well laid out operands. Mostly the same kernel
 * then runs with less traffic. But PyTorch has other kernels for contiguous operands and for whole
 * rows, which work out no strides and move 16 bytes a lane: those are modelled as a plain stream.
 */
#include <math.h>
#include <string.h>

#include "tools/analysis/figures.h"
#include "tools/analysis/layout.h"
#include "tools/analysis/time/gains.h"

#define SECTORS_PER_LINE 4
#define STREAM_WIDTH 16
#define STREAM_THREADS 128
#define STREAM_ELEMENTS 8 /* of a thread */
#define STRIDE_INSTRUCTIONS                                                                        \
    50                       /* that finding an element by its strides takes; measured 20 to 85    \
                              */
#define LEAST_INSTRUCTIONS 4 /* for an element */
#define FEW_COPIES 4         /* of other shapes from one line, which need be no loop */
#define SURE_SOFTMAX_SPEEDUP 2
#define BRIEF_NS 15000   /* that any launch may read too long */
#define MODEL_MARGIN 1.3 /* by which a kernel may take longer than its counts explain */

static bool is_in_trouble(const struct layout_fix *fix, const struct access *access) {
    EACH_ITEM (operand, fix->operands)
        if (operand->access == access)
            return true;
    return false;
}

/* The caller frees its sites. A gather of whole rows loads one index a request. */
static struct traced_launch without_excess(const struct kernel *kernel,
                                           const struct layout_fix *fix) {
    const struct traced_launch *before = &kernel->time->launch.traced;
    struct traced_launch after = *before;
    after.sites = allocate(before->site_count, sizeof *after.sites);
    memcpy(after.sites, before->sites, before->site_count * sizeof *after.sites);
    for (size_t i = 0; i < kernel->sites.count; i++) {
        const struct access *access = kernel->sites.items[i].access;
        struct site_totals *totals = &after.sites[i].totals;
        if (access && access == fix->indices)
            totals->ideal = totals->requests;
        else if (!is_in_trouble(fix, access))
            continue;
        totals->cost = totals->ideal;
        totals->lines = MAX(totals->requests, totals->ideal / SECTORS_PER_LINE);
    }
    return after;
}

static struct traced_site streamed(const struct site_row *site, int64_t sectors) {
    const int64_t lanes = sectors * SECTOR_BYTES / STREAM_WIDTH;
    return (struct traced_site){.site = site,
                                .totals = {.requests = lanes / WARP_SIZE + 1,
                                           .lanes = lanes,
                                           .bytes = sectors * SECTOR_BYTES,
                                           .cost = sectors,
                                           .ideal = sectors,
                                           .lines = sectors / SECTORS_PER_LINE + 1}};
}

static double stream_ns(const struct kernel *kernel, const struct layout_fix *fix) {
    static const struct site_row load = {.width = STREAM_WIDTH, .op = OP_LOAD};
    static const struct site_row store = {.width = STREAM_WIDTH, .op = OP_STORE};
    const struct timed_launch *before = &kernel->time->launch;
    int64_t sectors[OP_COUNT] = {0};
    int64_t elements = 0;
    for (size_t i = 0; i < kernel->sites.count; i++) {
        const struct traced_site *site = &before->traced.sites[i];
        const struct access *access = kernel->sites.items[i].access;
        if (site->site->space != SPACE_GLOBAL || (access && access == fix->indices))
            continue;
        sectors[site->site->op] += site->totals.bytes / SECTOR_BYTES;
        elements += site->site->op == OP_STORE ? site->totals.lanes : 0;
    }
    if (family_of(kernel) == FAMILY_OUTER_SOFTMAX) /* a row is read for its sum, and again */
        sectors[OP_LOAD] = 2 * sectors[OP_STORE];
    struct traced_site sites[] = {streamed(&load, sectors[OP_LOAD]),
                                  streamed(&store, sectors[OP_STORE])};
    const uint32_t blocks = (uint32_t)(elements / STREAM_THREADS / STREAM_ELEMENTS + 1);
    struct timed_launch stream = *before;
    stream.traced =
        (struct traced_launch){.shape = {.grid = {blocks, 1, 1}, .block = {STREAM_THREADS, 1, 1}},
                               .sites = sites,
                               .site_count = COUNT_OF(sites)};
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        stream.figures[figure] = NAN;
    const double rounds = (double)elements / WARP_SIZE;
    stream.figures[INSTRUCTIONS] = fmax(
        before->figures[INSTRUCTIONS] - STRIDE_INSTRUCTIONS * rounds, LEAST_INSTRUCTIONS * rounds);
    return time_account(&stream).modelled_ns;
}

/* Only gathers have a kernel for whole rows; scatters and accumulations keep theirs. */
static bool becomes_stream(const struct kernel *kernel, const struct layout_fix *fix) {
    const enum family family = family_of(kernel);
    if (!kernel_is_pytorch(kernel) || fix->broadcasts)
        return false;
    if (family == FAMILY_GATHER)
        return fix->operands.items->access->sum.site->op == OP_LOAD &&
               strstr(kernel->recorded->base_name, "elementwise");
    return family == FAMILY_ELEMENTWISE || family == FAMILY_COPY || family == FAMILY_JOIN;
}

static struct time_prediction prediction_of(double before_ns, double after_ns) {
    const double speedup = before_ns / after_ns;
    return (struct time_prediction){.speedup = speedup,
                                    .least = speedup,
                                    .most = speedup,
                                    .pays = speedup > PAYING_SPEEDUP,
                                    .ns = after_ns,
                                    .limiter = LIMITER_UNKNOWN};
}

/* Time that the counts do not explain, as in a first or an inflated launch, is taken to stay. */
static struct time_prediction predict_layout(const struct kernel *kernel,
                                             const struct layout_fix *fix) {
    const struct kernel_time *time = kernel->time;
    const struct traced_launch after = without_excess(kernel, fix);
    const struct time_prediction same_kernel = time_predict(&time->launch, &after);
    free(after.sites);
    if (isnan(same_kernel.speedup) || !becomes_stream(kernel, fix))
        return same_kernel;
    const double duration = time->launch.figures[DURATION_NS];
    const double unexplained =
        time->account.explained ? 0 : fmax(0, duration - MODEL_MARGIN * time->account.modelled_ns);
    const double stream = stream_ns(kernel, fix) + unexplained;
    if (time->account.limiter == LIMITER_LAUNCH ||
        (!same_kernel.is_range && same_kernel.ns < stream))
        return same_kernel;
    return prediction_of(duration, stream);
}

/* Over a few classes, as in segmentation, the kernel for outer dimensions is as good as any. Only a
 * large gain is therefore believed. */
static struct time_prediction predict_last_softmax(const struct kernel *kernel,
                                                   const struct layout_fix *fix) {
    const double duration = kernel->time->launch.figures[DURATION_NS];
    const double after = stream_ns(kernel, fix);
    if (isnan(duration / after))
        return no_prediction;
    const bool is_large = duration > SURE_SOFTMAX_SPEEDUP * after + BRIEF_NS;
    return prediction_of(duration, is_large ? after : duration);
}

/* Conversions go altogether, so the speed-up is that of the calls that they serve. */
static struct time_prediction predict_without_conversions(const struct profile *profile,
                                                          const struct kernel *kernel,
                                                          struct layout_fix *fix) {
    double converting = 0;
    EACH_ITEM (item, profile->kernels) {
        const struct kernel *other = *item;
        if (!same_origin(kernel, other) || isnan(other->time_ns))
            continue;
        if (family_of(other) == FAMILY_CONVERSION)
            converting += other->time_ns;
        else if (kernel->recorded->origin.operator_name || kernel_is_cudnn(other))
            fix->converted_ns += other->time_ns;
    }
    if (isnan(kernel->time_ns) || fix->converted_ns <= 0)
        return no_prediction;
    return prediction_of(converting + fix->converted_ns, fix->converted_ns);
}

/* A copy that is asked for once is how one follows this very advice. */
static bool is_single_copy(const struct profile *profile, const struct kernel *kernel) {
    static const char *const copies[] = {"aten::contiguous", "aten::clone", "aten::copy_",
                                         "aten::to"};
    const struct launch_origin *origin = &kernel->recorded->origin;
    const char *called = origin->operator_name;
    int64_t launches = 0;
    if (family_of(kernel) != FAMILY_COPY || !origin->file ||
        (called && find_word(trimmed(called, strlen(called)), copies, COUNT_OF(copies)) < 0))
        return false;
    EACH_ITEM (other, profile->kernels)
        launches += same_origin(kernel, *other) ? launches_run((*other)->shown) : 0;
    const int64_t runs = MAX(kernel->shown->runs, 1);
    return launches_run(kernel->shown) <= runs && launches <= FEW_COPIES * runs;
}

void predict_layout_gain(const struct profile *profile, struct kernel *kernel) {
    time_kernel(kernel); /* again, now that its sites have their ranges */
    struct kernel_time *time = kernel->time;
    struct layout_fix *fix = is_single_copy(profile, kernel) ? NULL : find_layout_fix(kernel);
    time->together = time_predict(&time->launch, &time->launch.traced);
    time->saving_ns = isnan(time->together.speedup) ? NAN : 0;
    if (!fix)
        return;
    const enum layout_trouble trouble = fix->operands.items->trouble;
    struct gain gain = {
        .layout = fix, .site = fix->operands.items->access->sum.site, .chosen = true};
    if (trouble == LAYOUT_CONVERSION)
        gain.prediction = predict_without_conversions(profile, kernel, fix);
    else if (trouble == LAYOUT_OUTER_SOFTMAX)
        gain.prediction = predict_last_softmax(kernel, fix);
    else
        gain.prediction = predict_layout(kernel, fix);
    gain.prediction.is_rough = time->account.basis != BASIS_COUNTERS;
    gain.saving_ns = kernel->time_ns;
    if (trouble != LAYOUT_CONVERSION)
        gain.saving_ns *= 1 - 1 / gain.prediction.speedup;
    *APPEND(time->gains) = gain;
    if (gain.prediction.speedup > 1) {
        time->together = gain.prediction;
        time->saving_ns = gain.saving_ns;
    }
}
