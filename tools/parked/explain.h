/* The one way into the fitter of linear rules, its causes and its tree of fixes. */
#ifndef SECTORLENS_PARKED_EXPLAIN_H
#define SECTORLENS_PARKED_EXPLAIN_H

#include "tools/analysis/launch.h"
#include "tools/parked/fixes.h"

struct explained_site {
    const struct traced_site *traced;
    const char *rule; /* NULL unless one fits every sample */
    struct verdict verdict;
    struct advice advice;
};

/* The instructions of a line that do the same to one array, as in an unrolled loop. */
struct access {
    LIST(struct explained_site) sites;
};

struct explanation {
    LIST(struct access) accesses;
};

struct explanation explain_launch(const struct traced_launch *launch);

struct explained_site explain_view(struct scene *scene, struct view *view);

#endif
