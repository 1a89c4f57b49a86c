#include <math.h>

#include "tools/analysis/fixes/method.h"

#define SAMPLES_PER_ACCESS 192

struct prediction unchanged(const struct access *access) {
    return (struct prediction){.totals = access->sum.totals,
                               .width = access->sum.site->width,
                               .instruction = access->sum.site->instruction,
                               .exact = true};
}

struct prediction predict_totals(const struct access *access, struct site_totals totals,
                                 bool exact) {
    return (struct prediction){.totals = totals,
                               .width = access->sum.site->width,
                               .instruction = access->sum.site->instruction,
                               .changed = true,
                               .exact = exact};
}

/* The share of the rule's active lanes that really are, in the requests that are made. It is below
 * 1 where lanes are switched off by something that the rule's conditions do not have. */
static double real_fill(const struct access *access) {
    const struct site_totals *traced = &access->sum.totals;
    const struct site_totals *ruled = &access->rule.simulated.totals;
    const double fill =
        ratio(traced->lanes, traced->requests) / ratio(ruled->lanes, ruled->requests);
    return access->rule.ragged || !(fill < 0.9) ? 1 : fill;
}

/* A rule that misses the traced totals still gives the cost of a lane, so the result is scaled to
 * the traced lanes. Lanes that are idle for an unknown reason are taken to stay so, and to leave
 * their sectors in the request. */
struct prediction predict_reordered(const struct access *access, const struct pattern *after) {
    const struct site_totals *traced = &access->sum.totals;
    const struct simulation result = simulate(after, USUAL_EFFORT);
    if (!result.totals.lanes)
        return unchanged(access);
    const double fill = real_fill(access);
    struct site_totals totals =
        totals_scaled(&result.totals, ratio(traced->lanes, result.totals.lanes) / fill);
    totals.lanes = traced->lanes;
    totals.bytes = llround((double)totals.bytes * fill);
    totals.cost = after->site.space == SPACE_GLOBAL ? MIN(totals.cost, totals.lanes) : totals.cost;
    totals.lines = MIN(totals.lines, totals.cost);
    totals.ideal = MIN(totals.ideal, totals.cost);
    struct prediction prediction = predict_totals(access, totals,
                                                  access->rule.confirmed && result.exact &&
                                                      result.totals.lanes == traced->lanes);
    prediction.instruction = after->site.instruction;
    prediction.example = typical_request(after, &result.totals);
    return prediction;
}

struct prediction predict_changed(const struct access *access, const struct pattern *after) {
    const struct simulation result = simulate(after, USUAL_EFFORT);
    const double factor =
        ratio(access->sum.totals.requests, access->rule.simulated.totals.requests);
    if (isnan(factor))
        return unchanged(access);
    struct prediction prediction = predict_totals(access, totals_scaled(&result.totals, factor),
                                                  access->rule.confirmed && result.exact);
    prediction.width = after->site.width;
    prediction.example = typical_request(after, &result.totals);
    return prediction;
}

/* A class of requests with no sample is left out, and the others make up for it. */
static struct site_totals change_site(const struct traced_site *site, sample_change *change,
                                      const void *context, size_t most_samples) {
    struct site_totals sum = {0};
    for (const struct cost_class *class = site->classes; class < site->classes + site->class_count;
         class ++) {
        struct site_totals own = {0};
        size_t alike = 0;
        for (size_t i = 0; i < site->sample_count && alike < most_samples; i++) {
            if (site->samples[i].cost != class->cost || site->samples[i].ideal != class->ideal)
                continue;
            struct sample_row sample = site->samples[i];
            change(&sample, context);
            const struct site_totals request =
                warp_footprint(site->site, sample.address, sample.active);
            totals_add(&own, &request, 1);
            alike++;
        }
        own = totals_scaled(&own, alike ? (double)class->requests / (double)alike : 0);
        totals_add(&sum, &own, 1);
    }
    return sum.requests ? totals_scaled(&sum, ratio(site->totals.requests, sum.requests))
                        : site->totals;
}

struct prediction predict_from_samples(const struct access *access, sample_change *change,
                                       const void *context) {
    struct site_totals sum = {0};
    for (size_t i = 0; i < access->copy_count; i++) {
        const struct traced_site *site = access->copies[i].site;
        const size_t most = SAMPLES_PER_ACCESS / access->copy_count / MAX(site->class_count, 1) + 1;
        const struct site_totals own = change_site(site, change, context, most);
        totals_add(&sum, &own, 1);
    }
    struct prediction prediction = predict_totals(access, sum, false);
    if (access->verdict.sample) {
        prediction.example = *access->verdict.sample;
        change(&prediction.example, context);
    }
    return prediction;
}

struct site_totals dense_totals(enum space space, uint32_t width, int64_t lanes) {
    const int64_t bytes = lanes * width;
    const int64_t requests = howmany(lanes, WARP_SIZE);
    const int64_t lines = MAX(howmany(bytes, LINE_BYTES), requests);
    const int64_t cost = space == SPACE_SHARED ? lines : howmany(bytes, SECTOR_BYTES);
    return (struct site_totals){.requests = requests,
                                .lanes = lanes,
                                .bytes = bytes,
                                .cost = cost,
                                .ideal = cost,
                                .lines = space == SPACE_SHARED ? 0 : lines};
}

void add_shared_traffic(struct draft *draft, enum op op, uint32_t width,
                        struct site_totals totals) {
    struct site_row *site = allocate(1, sizeof *site);
    *site = *draft->target->sum.site;
    site->space = SPACE_SHARED;
    site->op = op;
    site->instruction = INSTRUCTION_PLAIN;
    site->width = width;
    *APPEND(draft->added) = (struct traced_site){.site = site, .totals = totals};
}
