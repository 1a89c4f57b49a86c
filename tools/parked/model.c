#include "tools/parked/model.h"

#define BASE (UINT64_C(1) << 62) /* of the imagined allocation, so that no stride wraps */
#define SAMPLED_BLOCKS 4

static struct rule rule_of(const struct model *model, const struct shape *shape) {
    struct rule rule = {FITS_ALL, .origin = (model->site.space == SPACE_GLOBAL ? BASE : 0) +
                                            (uint64_t)model->offset};
    for (int axis = 0; axis < 3; axis++) {
        rule.known[thread_term(axis)] = rule.known[BLOCK_X + axis] = true;
        rule.bytes[thread_term(axis)] = shape->block[axis] > 1 ? model->stride[axis] : 0;
        rule.bytes[BLOCK_X + axis] = model->site.space == SPACE_GLOBAL && shape->grid[axis] > 1
                                         ? model->stride[axis] * shape->block[axis]
                                         : 0;
    }
    return rule;
}

static void sample_block(struct view *view, const struct shape *shape, int axis, uint32_t index,
                         size_t *capacity) {
    struct traced_site *traced = &view->traced;
    for (uint32_t warp = 0; lanes_of_warp(shape->block, warp); warp++) {
        struct sample_row *sample =
            list_append(&traced->samples, &traced->sample_count, capacity, sizeof *sample);
        *sample = (struct sample_row){.warp = warp, .active = lanes_of_warp(shape->block, warp)};
        sample->block[axis] = index;
        if (traced->site->space == SPACE_GLOBAL)
            sample->allocation = (struct allocation_row){1, "device", BASE};
        warp_addresses(&view->rule, shape->block, warp,
                       view->rule.origin + (uint64_t)view->rule.bytes[BLOCK_X + axis] * index,
                       sample->address);
        struct site_totals request = warp_footprint(traced->site, sample->address, sample->active);
        sample->cost = (uint32_t)request.cost;
        sample->ideal = (uint32_t)request.ideal;
    }
}

/* The samples stand in for the histogram while a cause is chosen. */
static void weigh_samples(struct traced_site *traced) {
    traced->classes = allocate(traced->sample_count, sizeof *traced->classes);
    for (const struct sample_row *sample = traced->samples;
         sample < traced->samples + traced->sample_count; sample++) {
        struct cost_class *class = traced->classes;
        while (class->requests && (class->cost != sample->cost || class->ideal != sample->ideal))
            class ++;
        traced->class_count += !class->requests;
        *class = (struct cost_class){sample->cost, sample->ideal, class->requests + 1};
    }
}

struct site *model_site(const struct model *model) {
    struct kernel_shape *recorded = allocate(1, sizeof *recorded);
    struct access *access = allocate(1, sizeof *access);
    struct scene *scene = allocate(1, sizeof *scene);
    struct view *view = APPEND(scene->views);
    size_t capacity = 0;
    for (int axis = 0; axis < 3; axis++) {
        scene->shape.block[axis] = model->geometry.block[axis];
        scene->shape.grid[axis] =
            (uint32_t)howmany(model->geometry.extent[axis], model->geometry.block[axis]);
    }
    *view = (struct view){{&model->site}, rule_of(model, &scene->shape), 1};
    for (int axis = 0; axis < 3; axis++)
        for (uint32_t index = axis > 0; index < MIN(scene->shape.grid[axis], SAMPLED_BLOCKS);
             index++)
            sample_block(view, &scene->shape, axis, index, &capacity);
    weigh_samples(&view->traced);
    view->traced.totals = simulate(&view->traced, &view->rule, &model->geometry, 1);
    *recorded = (struct kernel_shape){.name = "model", .kernel_id = UNKNOWN, .shape = scene->shape};
    *APPEND(recorded->sites) =
        (struct site_sums){.row = &model->site, .totals = view->traced.totals};
    *APPEND(access->sites) = explain_view(scene, view);
    struct site *site = kernel_of(recorded)->sites.items;
    site->example = &view->traced;
    site->access = access;
    return site;
}
