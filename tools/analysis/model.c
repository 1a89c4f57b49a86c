#include "tools/analysis/model.h"

#include "common/sampling.h"
#include "tools/analysis/explanation.h"

#define BASE (INT64_C(1) << 60) /* of the imagined allocation, so that no index wraps */
#define MODEL_EFFORT (1 << 19)

struct samples {
    struct sample_row *items;
    size_t count, capacity;
};

static void add_sample(struct samples *samples, const struct pattern *pattern,
                       struct moment moment) {
    struct sample_row sample = {.block = {moment.block[0], moment.block[1], moment.block[2]},
                                .warp = moment.warp,
                                .iteration = (int32_t)moment.iteration,
                                .iterations = pattern->iterations};
    sample.active = pattern_request(pattern, &moment, sample.address);
    if (pattern->site.space == SPACE_GLOBAL)
        sample.allocation = (struct allocation_row){.number = 1, .kind = "device", .address = BASE};
    const struct site_totals request =
        warp_footprint(&pattern->site, sample.address, sample.active);
    sample.cost = (uint32_t)request.cost;
    sample.ideal = (uint32_t)request.ideal;
    if (sample.active)
        *APPEND(*samples) = sample;
}

static void sample_block(struct samples *samples, const struct pattern *pattern,
                         struct moment moment) {
    for (moment.warp = 0; lanes_of_warp(pattern->shape.block, moment.warp); moment.warp++)
        add_sample(samples, pattern, moment);
}

/* Much what the device keeps, without visiting every block to ask. */
static struct samples sample_launch(const struct pattern *pattern) {
    const uint32_t *grid = pattern->shape.grid;
    struct samples samples = {0};
    sample_block(&samples, pattern, (struct moment){0});
    for (int64_t k = 1; k < pattern->iterations; k += k < 4 * FIRST_ITERATIONS ? 1 : k / 3)
        add_sample(&samples, pattern, (struct moment){.iteration = k});
    for (unsigned axis = 0; axis < 3; axis++) {
        for (uint64_t number = 1; number < grid[axis]; number *= 2) {
            struct moment moment = {0};
            moment.block[axis] = (uint32_t)number;
            sample_block(&samples, pattern, moment);
        }
    }
    for (uint32_t draw = 0; draw <= RANDOM_BLOCKS; draw++) {
        struct moment moment = {0};
        for (unsigned axis = 0; axis < 3; axis++)
            moment.block[axis] =
                draw ? random_below(scramble(3 * draw + axis), grid[axis]) : grid[axis] - 1;
        sample_block(&samples, pattern, moment);
        moment.iteration = random_below(scramble(~draw), (uint32_t)pattern->iterations);
        add_sample(&samples, pattern, moment);
    }
    return samples;
}

/* The samples stand in for the histogram while a cause is chosen. */
static void weigh_samples(struct traced_site *traced) {
    traced->classes = allocate(traced->sample_count, sizeof *traced->classes);
    for (size_t i = 0; i < traced->sample_count; i++) {
        const struct sample_row *sample = &traced->samples[i];
        struct cost_class *kind = traced->classes;
        while (kind->requests && (kind->cost != sample->cost || kind->ideal != sample->ideal))
            kind++;
        traced->class_count += !kind->requests;
        *kind = (struct cost_class){
            .cost = sample->cost, .ideal = sample->ideal, .requests = kind->requests + 1};
    }
}

struct modelled model_site(struct pattern pattern) {
    struct site_row *row = allocate(1, sizeof *row);
    struct traced_site *traced = allocate(1, sizeof *traced);
    struct kernel_shape *recorded = allocate(1, sizeof *recorded);
    *row = pattern.site;
    pattern.address = simplified(offset_by(pattern.address, row->space == SPACE_GLOBAL ? BASE : 0));
    const struct simulation simulated = simulate(&pattern, MODEL_EFFORT);
    const struct samples samples = sample_launch(&pattern);
    *traced = (struct traced_site){.site = row,
                                   .totals = simulated.totals,
                                   .samples = samples.items,
                                   .sample_count = samples.count,
                                   .has_address_sum = simulated.exact,
                                   .address_sum = simulated.address_sum};
    weigh_samples(traced);
    struct explanation *explanation = explain_launch(
        &(struct traced_launch){.shape = pattern.shape, .sites = traced, .site_count = 1});

    /* The fitted rule is the tidier, but only the given one is sure to hold. */
    struct access *access = explanation->accesses.items;
    if (!access->rule.confirmed)
        access->rule = (struct rule){.pattern = pattern};
    *recorded =
        (struct kernel_shape){.name = "model", .kernel_id = UNKNOWN, .shape = pattern.shape};
    *APPEND(recorded->sites) = (struct site_sums){.row = row, .totals = traced->totals};
    struct site *site = kernel_of(recorded)->sites.items;
    site->example = traced;
    site->access = access;
    return (struct modelled){.site = site, .exact = simulated.exact};
}
