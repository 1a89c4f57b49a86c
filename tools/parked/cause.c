#include "tools/parked/cause.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const cause_names[CAUSE_UNKNOWN + 1] = {
    "broadcast",   "ideal",      "bank_conflict", "inactive_lanes", "block_shape",
    "interleaved", "misaligned", "strided",       "scattered",      NULL};

static const char axes[] = "xyz";

/* A request's addresses as stretches without gaps. */
struct runs {
    int64_t count, shortest_inner, longest; /* in bytes; the first and last may be cut short */
    uint64_t first;
};

static int by_value(const void *left, const void *right) {
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct runs runs_of(const struct sample_row *sample, uint32_t width) {
    uint64_t sorted[WARP_SIZE];
    size_t count = 0;
    EACH_LANE (lane, sample->active)
        sorted[count++] = sample->address[lane];
    qsort(sorted, count, sizeof *sorted, by_value);
    struct runs runs = {0, INT64_MAX, 0, sorted[0]};
    for (size_t start = 0, end = 1; end <= count; end++) {
        if (end < count && sorted[end] - sorted[end - 1] <= width)
            continue;
        int64_t bytes = (int64_t)(sorted[end - 1] - sorted[start] + width);
        runs.longest = MAX(runs.longest, bytes);
        if (start && end < count)
            runs.shortest_inner = MIN(runs.shortest_inner, bytes);
        runs.count++;
        start = end;
    }
    return runs;
}

/* One wide lane is no run, however many bytes it has. */
static bool is_contiguous(const struct runs *runs, uint32_t width) {
    return runs->count == 1 ||
           (MIN(runs->shortest_inner, runs->longest) >= SECTOR_BYTES && runs->longest > width);
}

/* The step between most neighbouring lanes, for a request whose rule breaks at a row's end. */
static int64_t usual_step(const struct sample_row *sample) {
    uint32_t pairs = sample->active & sample->active >> 1;
    EACH_LANE (lane, pairs) {
        uint64_t step = sample->address[lane + 1] - sample->address[lane];
        int alike = 0;
        EACH_LANE (other, pairs)
            alike += sample->address[other + 1] - sample->address[other] == step;
        if (alike >= 8 && 4 * alike >= 3 * __builtin_popcount(pairs))
            return llabs((int64_t)step);
    }
    return 0;
}

static bool idle_lanes_own_the_gaps(const struct scene *scene, const struct view *view,
                                    const struct sample_row *sample) {
    uint64_t address[WARP_SIZE];
    uint32_t all = lanes_of_warp(scene->shape.block, sample->warp);
    warp_addresses(&view->rule, scene->shape.block, sample->warp,
                   rule_block_origin(&view->rule, sample, scene->shape.block), address);
    struct site_totals filled = warp_footprint(view->traced.site, address, all);
    return sample->active != all && !excess_of(&filled);
}

static bool fills_gap(int64_t distance, int64_t stride) {
    return distance && distance > -MIN(stride, LINE_BYTES + 1) &&
           distance < MIN(stride, LINE_BYTES + 1);
}

static bool other_sites_fill_gaps(const struct scene *scene, const struct view *view,
                                  int64_t stride) {
    int64_t distance;
    EACH_ITEM (other, scene->views)
        if (views_run_together(scene, view, other, &distance) && fills_gap(distance, stride))
            return true;
    return false;
}

/* In rows that are `stride` long, whether some samples lie in neighbouring columns, and others far
 * enough apart to keep a warp busy along a row. */
static bool other_warps_fill_gaps(const struct traced_site *site, int64_t stride) {
    bool near = false;
    bool far = false;
    for (size_t i = 0; i < site->sample_count && stride > LINE_BYTES; i++) {
        for (size_t j = 0; j < i; j++) {
            int64_t distance =
                (int64_t)(first_address(&site->samples[i]) - first_address(&site->samples[j]));
            int64_t across = MIN(llabs(distance) % stride, stride - llabs(distance) % stride);
            near |= across == site->site->width;
            far |= across >= (int64_t)site->site->width * WARP_SIZE / 2;
        }
    }
    return near && far;
}

/* From a probing warp's first two visits, where the rule does not reach to iterations. */
static int64_t step_of(const struct scene *scene, const struct view *view) {
    const struct sample_row *samples = view->traced.samples;
    const struct sample_row *end = samples + view->traced.sample_count;
    for (const struct sample_row *second = samples; !view->rule.known[STEP] && second < end;
         second++)
        for (const struct sample_row *first = samples; second->iteration == 1 && first < end;
             first++)
            if (!first->iteration && first->warp == second->warp &&
                first->block[0] == second->block[0] && first->block[1] == second->block[1] &&
                first->block[2] == second->block[2])
                return (int64_t)(rule_block_origin(&view->rule, second, scene->shape.block) -
                                 rule_block_origin(&view->rule, first, scene->shape.block));
    return view->rule.bytes[STEP];
}

static enum cause classify_by_rule(struct verdict *verdict, const struct scene *scene,
                                   const struct view *view, const struct sample_row *sample) {
    const struct rule *rule = &view->rule;
    const uint32_t width = view->traced.site->width;
    struct runs runs = runs_of(sample, width);
    verdict->lead = leading_term(scene, view, sample);
    verdict->stride = verdict->lead < TERM_COUNT ? llabs(rule->bytes[verdict->lead]) : 0;
    if (idle_lanes_own_the_gaps(scene, view, sample))
        return CAUSE_INACTIVE_LANES;
    if (view->traced.site->space == SPACE_LOCAL)
        return CAUSE_STRIDED;
    if (runs.count == 1)
        return CAUSE_MISALIGNED;
    for (int axis = 2; axis && verdict->stride > width; axis--)
        if (llabs(rule->bytes[thread_term(axis)]) == width)
            verdict->other_axis = axis;
    bool narrow =
        verdict->stride == width && !rule->split && runs.longest < SECTOR_BYTES &&
        scene->shape.block[verdict->lead == X ? 0 : verdict->lead - Y + 1] * width < SECTOR_BYTES;
    if (verdict->other_axis || narrow)
        return CAUSE_BLOCK_SHAPE;
    if (verdict->stride == width && (!rule->split || rule->split * width >= SECTOR_BYTES))
        return CAUSE_MISALIGNED;
    if (verdict->stride == width) { /* short pieces, one for each value of x / split */
        verdict->lead = X_HIGH;
        verdict->stride = llabs(rule->bytes[X_HIGH]);
    }
    verdict->by_iteration = fills_gap(step_of(scene, view), verdict->stride);
    if (verdict->by_iteration || other_sites_fill_gaps(scene, view, verdict->stride))
        return CAUSE_INTERLEAVED;
    return is_contiguous(&runs, width) ? CAUSE_MISALIGNED : CAUSE_STRIDED;
}

static struct verdict classify(const struct scene *scene, const struct view *view,
                               const struct sample_row *sample) {
    const struct site_row *site = view->traced.site;
    struct verdict verdict = {.lead = TERM_COUNT};
    struct runs runs = runs_of(sample, site->width);
    if (view->rule.reach)
        verdict.cause = classify_by_rule(&verdict, scene, view, sample);
    else if (site->space == SPACE_GLOBAL && is_contiguous(&runs, site->width))
        verdict.cause = CAUSE_MISALIGNED;
    else
        verdict.cause =
            (verdict.stride = usual_step(sample)) > site->width ? CAUSE_STRIDED : CAUSE_SCATTERED;
    return verdict;
}

/* The sample's share of the excess of the requests like it. */
static double weight_of(const struct traced_site *site, const struct sample_row *sample) {
    int64_t requests = 0;
    int64_t alike = 0;
    for (size_t i = 0; i < site->class_count; i++)
        requests += site->classes[i].cost == sample->cost && site->classes[i].ideal == sample->ideal
                        ? site->classes[i].requests
                        : 0;
    for (size_t i = 0; i < site->sample_count; i++)
        alike += site->samples[i].cost == sample->cost && site->samples[i].ideal == sample->ideal;
    return ratio(requests * (sample->cost - sample->ideal), alike);
}

static const char *block_shape_text(const struct verdict *verdict, const struct scene *scene,
                                    const struct runs *runs, uint32_t width) {
    const char *footprint = format("a warp touches %" PRId64 " bytes in each of %" PRId64 " rows",
                                   runs->longest, runs->count);
    if (verdict->other_axis)
        return format("threadIdx.%c steps %s bytes, across rows, and threadIdx.%c is the one that "
                      "walks along them. So %s.",
                      verdict->lead == Y ? 'y' : 'x', count_text(verdict->stride),
                      axes[verdict->other_axis], footprint);
    return format("The block, %s, is narrower than a sector of %u-byte elements. So %s.",
                  size_text(scene->shape.block), width, footprint);
}

static const char *misaligned_text(const struct view *view, const struct sample_row *sample,
                                   const struct runs *runs) {
    const struct rule *rule = &view->rule;
    const char *start =
        runs->first % SECTOR_BYTES
            ? format("starts %" PRIu64 " bytes into a sector", runs->first % SECTOR_BYTES)
            : "has rows that start or end inside a sector";
    const char *text =
        format("The lanes are contiguous, but the request shown %s, so it takes %u sectors for %u.",
               start, sample->cost, sample->ideal);
    static const char *const names[TERM_COUNT] = {NULL,          "group of lanes", "threadIdx.y",
                                                  "threadIdx.z", "blockIdx.x",     "blockIdx.y",
                                                  "blockIdx.z",  "iteration"};
    for (int term = X_HIGH; term < TERM_COUNT; term++)
        if (rule->bytes[term] % SECTOR_BYTES)
            return format("%s Each %s moves the start by %s bytes, which is not a multiple of 32.",
                          text, names[term], count_text(llabs(rule->bytes[term])));
    return text;
}

static const char *wording(const struct verdict *verdict, const struct scene *scene,
                           const struct view *view, const struct sample_row *sample) {
    const struct site_row *site = view->traced.site;
    struct runs runs = runs_of(sample, site->width);
    const char *apart =
        format("%s are %s bytes apart and take %" PRId64 " bytes each",
               verdict->lead == X || verdict->lead == TERM_COUNT ? "Neighbouring lanes"
                                                                 : "Groups of lanes",
               count_text(verdict->stride), verdict->lead == X_HIGH ? runs.longest : site->width);
    if (site->space == SPACE_LOCAL && verdict->cause != CAUSE_INACTIVE_LANES)
        return "The lanes use different places in their local arrays. Local memory is interleaved "
               "by lane, so it coalesces only when they use the same index.";
    switch (verdict->cause) {
    case CAUSE_INACTIVE_LANES:
        return format(
            "Only %d of the warp's lanes are active, and the gaps belong to the others. With all "
            "of them on, nothing would be wasted: pack the work into neighbouring lanes.",
            __builtin_popcount(sample->active));
    case CAUSE_BLOCK_SHAPE:
        return block_shape_text(verdict, scene, &runs, site->width);
    case CAUSE_INTERLEAVED:
        return format(
            "%s. %s", apart,
            verdict->by_iteration
                ? "Later iterations fill the gaps: each walks through a chunk of its own."
                : "Other instructions use bytes between them, as with an array of structs.");
    case CAUSE_MISALIGNED:
        return misaligned_text(view, sample, &runs);
    case CAUSE_STRIDED:
        return verdict->by_warps
                   ? format("%s. Other warps use the gaps, as when each goes down a column.", apart)
                   : format("%s, and no other access was seen to use the gaps.", apart);
    default:
        return "No linear rule fits the lanes' addresses, so they probably depend on data. Only "
               "sorting or grouping the work by address can help, and no count can be predicted.";
    }
}

static struct verdict judge_excess(const struct scene *scene, const struct view *view) {
    const struct traced_site *site = &view->traced;
    const struct sample_row *telling = telling_sample(site);
    const struct sample_row *examples[CAUSE_UNKNOWN] = {0};
    double weights[CAUSE_UNKNOWN] = {0};
    enum cause heaviest = CAUSE_BROADCAST;
    for (const struct sample_row *sample = site->samples;
         sample < site->samples + site->sample_count; sample++) {
        if (sample->cost <= sample->ideal)
            continue;
        enum cause cause = classify(scene, view, sample).cause;
        weights[cause] += weight_of(site, sample);
        examples[cause] = examples[cause] && sample != telling ? examples[cause] : sample;
        heaviest = weights[cause] > weights[heaviest] ? cause : heaviest;
    }
    if (!examples[heaviest])
        return (struct verdict){CAUSE_UNKNOWN};
    struct verdict verdict = classify(scene, view, examples[heaviest]);
    verdict.by_warps = heaviest == CAUSE_STRIDED && other_warps_fill_gaps(site, verdict.stride);
    verdict.text = wording(&verdict, scene, view, examples[heaviest]);
    return verdict;
}

static struct verdict judge_banks(const struct site_row *site, const struct scene *scene,
                                  const struct view *view) {
    const struct sample_row *sample = view ? telling_sample(&view->traced) : NULL;
    struct verdict verdict = {
        CAUSE_BANK_CONFLICT,
        "Lanes want different words of one bank, and a bank gives one word a wavefront."};
    verdict.lead = sample && view->rule.reach ? leading_term(scene, view, sample) : TERM_COUNT;
    verdict.stride = verdict.lead < TERM_COUNT ? llabs(view->rule.bytes[verdict.lead]) : 0;
    if (site->op == OP_ATOMIC)
        verdict.text =
            "Lanes update words of one bank, and atomics take turns there even on the same word.";
    else if (verdict.stride > site->width)
        verdict.text = format("%s They are %s bytes apart, and the banks repeat every 128.",
                              verdict.text, count_text(verdict.stride));
    return verdict;
}

struct verdict judge(const struct site_row *site, const struct site_totals *totals,
                     const struct scene *scene, const struct view *view) {
    if (!excess_of(totals) && totals->bytes < totals->lanes * site->width)
        return (struct verdict){CAUSE_BROADCAST,
                                site->op == OP_ATOMIC
                                    ? "Lanes share addresses. No sector is wasted, but atomics on "
                                      "one address take turns."
                                    : "Lanes share addresses, and nothing is wasted."};
    if (!excess_of(totals))
        return (struct verdict){
            CAUSE_IDEAL, site->space == SPACE_SHARED
                             ? "No two lanes conflict in a bank."
                             : "Every request takes the fewest sectors that could hold its bytes."};
    if (site->space == SPACE_SHARED)
        return judge_banks(site, scene, view);
    struct verdict verdict = view && view->traced.sample_count ? judge_excess(scene, view)
                                                               : (struct verdict){CAUSE_UNKNOWN};
    if (verdict.cause == CAUSE_UNKNOWN)
        verdict.text = "No request with excess was sampled here. Trace this kernel alone, with -k, "
                       "to get one.";
    return verdict;
}
