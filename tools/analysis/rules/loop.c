#include "tools/analysis/rules/loop.h"

#include <stdlib.h>
#include <string.h>

#include "common/sampling.h"
#include "tools/analysis/footprint.h"

bool same_body(const struct traced_site *a, const struct traced_site *b) {
    return a->totals.requests == b->totals.requests;
}

bool same_warp(const struct sample_row *a, const struct sample_row *b) {
    return a->warp == b->warp && memcmp(a->block, b->block, sizeof a->block) == 0;
}

static int by_moment(const struct sample_row *a, const struct sample_row *b) {
    if (a->iteration != b->iteration)
        return ORDER((uint32_t)a->iteration, (uint32_t)b->iteration); /* UNKNOWN comes last */
    for (int axis = 2; axis >= 0; axis--)
        if (a->block[axis] != b->block[axis])
            return ORDER(a->block[axis], b->block[axis]);
    return ORDER(a->warp, b->warp);
}

const struct sample_row *earliest_sample(const struct traced_site *site) {
    const struct sample_row *earliest = site->sample_count ? site->samples : NULL;
    for (size_t i = 1; i < site->sample_count; i++)
        if (by_moment(&site->samples[i], earliest) < 0)
            earliest = &site->samples[i];
    return earliest;
}

bool usual_step(const uint64_t address[WARP_SIZE], uint32_t active, int64_t *step) {
    int64_t steps[WARP_SIZE];
    int count = 0;
    unsigned previous = (unsigned)__builtin_ctz(active);
    EACH_LANE (lane, active & (active - 1)) {
        steps[count++] = (int64_t)(address[lane] - address[previous]) / (lane - previous);
        previous = lane;
    }
    for (int candidate = 0; 2 * candidate < count; candidate++) {
        int alike = 0;
        for (int i = candidate; i < count; i++)
            alike += steps[i] == steps[candidate];
        *step = steps[candidate];
        if (2 * alike > count)
            return true;
    }
    return false;
}

static int by_code(const void *left, const void *right) {
    return ORDER(((const struct copy *)left)->site->site->pc,
                 ((const struct copy *)right)->site->site->pc);
}

/* While they are being sorted, `first` holds a copy's earliest address. */
static int by_address(const void *left, const void *right) {
    int order = ORDER(((const struct copy *)left)->first, ((const struct copy *)right)->first);
    return order ? order : by_code(left, right);
}

size_t body_size(const struct copy *copies, size_t count) {
    size_t size = 1;
    while (size < count && same_body(copies[size].site, copies->site))
        size++;
    return size;
}

static void sort_copies(struct copy *copies, size_t count, enum copy_order order) {
    if (order != AS_GIVEN)
        qsort(copies, count, sizeof *copies, by_code);
    if (order == BY_CODE || order == AS_GIVEN)
        return;
    for (size_t i = 0; i < count; i++) {
        const struct sample_row *sample = earliest_sample(copies[i].site);
        copies[i].first = sample ? (int64_t)first_address(sample) : 0;
    }
    for (size_t at = 0, size; at < count; at += size) {
        size = order == AS_ONE_BODY ? count : body_size(copies + at, count - at);
        qsort(copies + at, size, sizeof *copies, by_address);
    }
}

/* How often `warp` ran the site. Format 1 does not say, so there the launch's mean stands in. */
static int64_t runs_of(const struct loop *loop, const struct traced_site *site,
                       const struct sample_row *warp) {
    const int64_t warps = warps_in(&loop->shape);
    int64_t runs = loop->spread ? 0 : MAX((site->totals.requests + warps / 2) / warps, 1);
    for (size_t i = 0; i < site->sample_count; i++) {
        const struct sample_row *sample = &site->samples[i];
        if (!loop->spread)
            runs = MAX(runs, sample->iteration + 1);
        else if (sample->iterations && same_warp(sample, warp))
            return sample->iterations;
    }
    return runs;
}

static bool is_power_or_zero(uint64_t value) {
    return !(value & (value - 1));
}

/* Half of the samples that were drawn at random. */
static bool is_held_out(const struct moment *moment) {
    const uint32_t *block = moment->block;
    bool on_axis = !!block[0] + !!block[1] + !!block[2] <= 1 &&
                   is_power_or_zero(block[0] | block[1] | block[2]);
    return !on_axis && scramble(block[0] + 31 * block[1] + 977 * block[2]) >> 31;
}

static void add_to_sum(struct loop *loop, const struct traced_site *site) {
    struct traced_site *sum = &loop->sum;
    totals_add(&sum->totals, &site->totals, 1);
    sum->has_range &= site->has_range;
    sum->has_address_sum &= site->has_address_sum;
    sum->address_sum += site->address_sum;
    if (site->has_range) {
        sum->lowest = MIN(sum->lowest, site->lowest);
        sum->highest = MAX(sum->highest, site->highest);
    }
    loop->straight &= site->totals.requests <= warps_in(&loop->shape);
    for (const struct sample_row *sample = site->samples;
         sample < site->samples + site->sample_count; sample++) {
        loop->spread |= sample->iterations > 0;
        loop->straight &= sample->iteration <= 0 && sample->iterations <= 1;
        EACH_LANE (lane, site->has_range ? 0 : sample->active) {
            sum->lowest = MIN(sum->lowest, sample->address[lane]);
            sum->highest = MAX(sum->highest, sample->address[lane]);
        }
    }
}

/* Where the bodies start for one warp. */
struct schedule {
    const struct sample_row *warp;
    int64_t before, iterations; /* before the body in question, and in all */
};

static struct schedule schedule_of(const struct loop *loop, const struct copy *copies, size_t count,
                                   size_t body, const struct sample_row *warp) {
    struct schedule schedule = {.warp = warp};
    for (size_t at = 0; at < count; at += (size_t)copies[at].step) {
        if (at == body)
            schedule.before = schedule.iterations;
        schedule.iterations += copies[at].step * runs_of(loop, copies[at].site, warp);
    }
    return schedule;
}

static void add_requests(struct loop *loop, struct copy *copies, size_t count, size_t body,
                         size_t number) {
    struct copy *copy = &copies[number];
    const struct traced_site *site = copy->site;
    struct schedule schedule = {0};
    const struct sample_row *first_warp = earliest_sample(site);
    bool uniform = true;
    copy->first = UNKNOWN;
    for (const struct sample_row *sample = site->samples;
         sample < site->samples + site->sample_count; sample++) {
        if (sample->iteration == UNKNOWN && !loop->straight)
            continue;
        if ((size_t)copy->step == count && sample->iterations)
            schedule.iterations = copy->step * sample->iterations;
        else if (!schedule.warp || !same_warp(schedule.warp, sample))
            schedule = schedule_of(loop, copies, count, body, sample);
        int64_t first = schedule.before + (int64_t)(number - body);
        if (loop->straight) { /* a warp that is sampled at one copy need not be at the others */
            first = (int64_t)number;
            schedule.iterations = (int64_t)count;
        }
        uniform &= copy->first == UNKNOWN || copy->first == first;
        copy->first = first;
        struct request *request = APPEND(loop->requests);
        *request = (struct request){
            .moment = {.block = {sample->block[0], sample->block[1], sample->block[2]},
                       .warp = sample->warp,
                       .iteration = first + copy->step * MAX(sample->iteration, 0)},
            .active = sample->active,
            .address = sample->address,
            .iterations = schedule.iterations};
        request->in_first_warp = same_warp(sample, first_warp);
        request->held_out = loop->spread && is_held_out(&request->moment);
        loop->iterations = MAX(loop->iterations, schedule.iterations);
    }
    if (!uniform)
        copy->first = UNKNOWN;
}

/* With an outer loop, a warp's requests at one copy come in equal lots, one for each outer round.
 * So the first warp's outer rounds are taken to be what its bodies' runs have in common. */
static void fold_in_outer_loop(struct loop *loop, struct copy *copies, size_t count) {
    const struct sample_row *warp = earliest_sample(copies->site);
    int64_t rounds = 0;
    for (size_t i = 0; warp && i < count; i++)
        rounds = common_divisor(rounds, runs_of(loop, copies[i].site, warp));
    if (rounds < 2)
        return;
    const int64_t length = schedule_of(loop, copies, count, 0, warp).iterations / rounds;
    for (size_t body = 0; body < count; body += (size_t)copies[body].step) {
        const int64_t step = copies[body].step;
        const int64_t lot = MAX(runs_of(loop, copies[body].site, warp) / rounds, 1);
        const int64_t before = schedule_of(loop, copies, count, body, warp).before / rounds;
        for (int64_t number = 0; number < step; number++) {
            const size_t start = loop->requests.count;
            add_requests(loop, copies + body + number, 1, 0, 0);
            copies[body + (size_t)number].first = UNKNOWN;
            for (size_t i = start; i < loop->requests.count; i++) {
                struct request *request = &loop->requests.items[i];
                const int64_t run = request->moment.iteration / step;
                request->moment.iteration = run / lot * length + before + run % lot * step + number;
                request->iterations = request->iterations / step / lot * length;
            }
        }
    }
    loop->iterations = 1;
    EACH_ITEM (request, loop->requests)
        loop->iterations = MAX(loop->iterations, request->iterations);
}

struct loop loop_fold(struct copy *copies, size_t count, enum copy_order order,
                      const struct shape *shape) {
    struct loop loop = {.shape = *shape,
                        .sum = {.site = copies->site->site,
                                .has_range = true,
                                .has_address_sum = true,
                                .lowest = UINT64_MAX},
                        .iterations = 1,
                        .straight = true};
    sort_copies(copies, count, order);
    for (size_t i = 0; i < count; i++)
        add_to_sum(&loop, copies[i].site);
    for (size_t body = 0, size; body < count; body += size) {
        size = order == AS_ONE_BODY ? count : body_size(copies + body, count - body);
        for (size_t i = body; i < body + size; i++)
            copies[i].step = (int64_t)size;
    }
    if (order == IN_OUTER_LOOP) {
        fold_in_outer_loop(&loop, copies, count);
        return loop;
    }
    for (size_t body = 0; body < count; body += (size_t)copies[body].step)
        for (size_t i = body; i < body + (size_t)copies[body].step; i++)
            add_requests(&loop, copies, count, body, i);
    return loop;
}

bool loop_pad_inner_rounds(struct loop *loop) {
    int64_t shorter = loop->iterations;
    EACH_ITEM (request, loop->requests)
        shorter = MIN(shorter, request->iterations);
    const int64_t outer = loop->iterations - shorter;
    if (outer < 2 || shorter < 1 || shorter % outer)
        return false;
    const int64_t inner = shorter / outer;
    EACH_ITEM (request, loop->requests) {
        if (request->iterations == shorter)
            request->moment.iteration += request->moment.iteration / inner;
        if (request->iterations == shorter && !request->moment.iteration)
            request->iterations = inner;
    }
    return true;
}

bool loop_align_ends(struct loop *loop) {
    bool moved = false;
    EACH_ITEM (request, loop->requests) {
        moved |= request->iterations < loop->iterations;
        request->moment.iteration += loop->iterations - request->iterations;
        request->iterations = loop->iterations;
    }
    return moved;
}
