/* What to change at a site, and what it would then cost. */
#ifndef SECTORLENS_FIXES_H
#define SECTORLENS_FIXES_H

#include "tools/parked/cause.h"

struct fix {
    const char *kind, *text, *assumes;
    int64_t cost, lines;                /* predicted, over all of the site's launches */
    double request_cost, request_lines; /* predicted, for one request of the new form */
    bool exact;        /* the rule gives the traced totals exactly; else they are scaled */
    uint32_t block[3]; /* the new block, or zeros */
};

struct advice {
    LIST(struct fix) fixes;
    struct sentences notes;
};

/* `totals` are the site's over all of its launches, of which `scene` shows one. */
struct advice advise(struct scene *scene, struct view *view, const struct verdict *verdict,
                     const struct site_totals *totals);

#endif
