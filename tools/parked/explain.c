#include "tools/parked/explain.h"

#include "tools/analysis/profile.h"

static int64_t array_of(const struct traced_site *site) {
    return site->sample_count ? site->samples->allocation.number : 0;
}

static bool sites_alike(const struct explained_site *a, const struct explained_site *b) {
    const struct site_row *x = a->traced->site;
    const struct site_row *y = b->traced->site;
    return source_order(x, y) == 0 && x->width == y->width && x->instruction == y->instruction &&
           a->verdict.cause == b->verdict.cause && a->verdict.stride == b->verdict.stride &&
           array_of(a->traced) == array_of(b->traced);
}

struct explained_site explain_view(struct scene *scene, struct view *view) {
    const struct traced_site *traced = &view->traced;
    struct explained_site site = {.traced = traced};
    site.verdict = judge(traced->site, &traced->totals, scene, traced->sample_count ? view : NULL);
    if (traced->sample_count) {
        site.rule = rule_text(&view->rule, traced);
        site.advice = advise(scene, view, &site.verdict, &traced->totals);
    }
    return site;
}

struct explanation explain_launch(const struct traced_launch *launch) {
    struct explanation explanation = {0};
    struct scene *scene = allocate(1, sizeof *scene);
    scene->shape = launch->shape;
    for (size_t i = 0; i < launch->site_count; i++)
        APPEND(scene->views)->traced = launch->sites[i];
    scene_fit(scene);
    EACH_ITEM (view, scene->views) {
        struct explained_site site = explain_view(scene, view);
        struct access *found = NULL;
        EACH_ITEM (access, explanation.accesses)
            if (sites_alike(access->sites.items, &site))
                found = access;
        if (!found)
            found = APPEND(explanation.accesses);
        *APPEND(found->sites) = site;
    }
    return explanation;
}
