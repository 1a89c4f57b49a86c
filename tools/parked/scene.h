/* One traced launch, with a rule fitted at each of its sites. Causes and fixes are judged in it. */
#ifndef SECTORLENS_SCENE_H
#define SECTORLENS_SCENE_H

#include "tools/analysis/samples.h"
#include "tools/parked/simulate.h"
#include "tools/wording/names.h"
#include "tools/wording/numbers.h"

struct view {
    struct traced_site traced;
    struct rule rule;
    int64_t trips; /* how often a warp runs it, on average */
    bool simulated;
    struct site_totals as_ruled; /* if every thread followed the rule */
};

struct scene {
    struct shape shape;
    LIST(struct view) views;
    struct reshaping *reshaping; /* worked out when first asked for */
};

/* Fits the rules, once the views have their samples. */
void scene_fit(struct scene *scene);

const struct site_totals *view_as_ruled(const struct scene *scene, struct view *view);

/* Whether two sites go through the same array in the same way, and how far apart they are. */
bool views_run_together(const struct scene *scene, const struct view *view,
                        const struct view *other, int64_t *distance);

/* The term that moves a sample's lanes apart first; TERM_COUNT if none does. */
enum term leading_term(const struct scene *scene, const struct view *view,
                       const struct sample_row *sample);

#endif
