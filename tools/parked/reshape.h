/* Changes to a launch's shape, judged over all of its sites. */
#ifndef SECTORLENS_RESHAPE_H
#define SECTORLENS_RESHAPE_H

#include "tools/parked/scene.h"

struct reshape {
    bool possible;
    int swapped_axis; /* exchanged with x; 0 for none */
    bool resized;     /* it rests on addresses following the global thread index */
    struct geometry geometry;
    struct site_totals *totals; /* for each view; zeros for those without a rule */
    double cost, lines, waste;  /* over them all */
    double gain, harm;          /* waste that goes, and waste that comes */
    const struct view *most_harmed;
    size_t unjudged; /* sites without a rule */
};

/* The best block shape after exchanging x with `swapped_axis`, or with no exchange if that is 0. */
const struct reshape *best_reshape(struct scene *scene, int swapped_axis);

/* Whether it does much more good than harm. */
bool reshape_pays(const struct reshape *reshape);

/* The rule for another block, if its addresses follow the global thread index. */
struct rule rule_resized(const struct rule *rule, const uint32_t from[3], const uint32_t to[3]);

#endif
