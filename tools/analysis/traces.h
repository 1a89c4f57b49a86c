/* The traced side of a profile: its sites, and their explanations. */
#ifndef SECTORLENS_TRACES_H
#define SECTORLENS_TRACES_H

#include "tools/analysis/profile.h"

/* Fills in every group's `sites` and `spaces`. */
void traces_sum_sites(struct profile *profile);

/* Reads the group's samples, and gives each of its sites a cause and fixes. */
void explain_group(const struct profile *profile, struct group *group);

/* The same for one site, as `view` shows it. */
void explain_site(struct site *site, struct scene *scene, struct view *view);

/* The sites of an explained group that do the same on the same line, as in an unrolled loop. */
struct likeness {
    int64_t others;
    bool is_repeat; /* one of the others ranks higher */
};
struct likeness likeness_of(const struct site *site);

/* Adds `times` launches like `traced` to the site. */
void site_add(struct site *site, const struct traced_site *traced, int64_t times);

#endif
