#include "tools/parked/scene.h"

#include <string.h>

void scene_fit(struct scene *scene) {
    int64_t warps = MAX(warps_in(&scene->shape), 1);
    EACH_ITEM (view, scene->views) {
        view->rule = rule_fit(&view->traced, &scene->shape);
        view->trips = MAX((view->traced.totals.requests + warps / 2) / warps, 1);
    }
}

const struct site_totals *view_as_ruled(const struct scene *scene, struct view *view) {
    struct geometry geometry = geometry_of(&scene->shape);
    if (!view->simulated)
        view->as_ruled = simulate(&view->traced, &view->rule, &geometry, view->trips);
    view->simulated = true;
    return &view->as_ruled;
}

static bool same_moment(const struct sample_row *a, const struct sample_row *b) {
    return memcmp(a->block, b->block, sizeof a->block) == 0 && a->warp == b->warp &&
           a->iteration == b->iteration && a->allocation.number == b->allocation.number;
}

bool views_run_together(const struct scene *scene, const struct view *view,
                        const struct view *other, int64_t *distance) {
    const struct traced_site *a = &view->traced;
    const struct traced_site *b = &other->traced;
    if (a->site->space != b->site->space || !view->rule.reach || !other->rule.reach ||
        view->rule.split != other->rule.split)
        return false;
    for (int term = X; term <= Z; term++)
        if (view->rule.known[term] && other->rule.known[term] &&
            view->rule.bytes[term] != other->rule.bytes[term])
            return false;
    if (view->rule.reach == FITS_ALL && other->rule.reach == FITS_ALL) {
        *distance = (int64_t)(other->rule.origin - view->rule.origin);
        return a->samples->allocation.number == b->samples->allocation.number;
    }
    for (const struct sample_row *own = a->samples; own < a->samples + a->sample_count; own++) {
        for (const struct sample_row *its = b->samples; its < b->samples + b->sample_count; its++) {
            if (same_moment(own, its)) {
                *distance = (int64_t)(rule_block_origin(&view->rule, its, scene->shape.block) -
                                      rule_block_origin(&view->rule, own, scene->shape.block));
                return true;
            }
        }
    }
    return false;
}

enum term leading_term(const struct scene *scene, const struct view *view,
                       const struct sample_row *sample) {
    enum term leading = TERM_COUNT;
    int64_t first[TERM_COUNT];
    int64_t terms[TERM_COUNT];
    uint32_t thread[3];
    thread_of_lane(scene->shape.block, sample->warp, first_lane(sample), thread);
    rule_terms(&view->rule, thread, first);
    EACH_LANE (lane, sample->active) {
        thread_of_lane(scene->shape.block, sample->warp, lane, thread);
        rule_terms(&view->rule, thread, terms);
        for (enum term term = X; term <= Z && term < leading; term++)
            if (terms[term] != first[term] && view->rule.bytes[term])
                leading = term;
    }
    return leading;
}
