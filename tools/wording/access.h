/* The rule, the cause and the fixes of an access, in words. Renderers see no more of them. */
#ifndef SECTORLENS_WORDING_ACCESS_H
#define SECTORLENS_WORDING_ACCESS_H

#include "tools/analysis/profile.h"

struct worded_fix {
    const char *kind, *text, *assumes, *prediction;
    int64_t cost, lines; /* predicted */
    bool scaled;         /* from a rule that does not give the traced totals exactly */
    uint32_t block[3];   /* the new block, or zeros */
};

struct worded_access {
    const char *rule;  /* NULL unless one fits every sample */
    const char *cause; /* NULL if it is not known */
    const char *cause_text;
    LIST(struct worded_fix) fixes; /* best first */
    struct sentences notes;
};

/* For the access that `site` belongs to. Predictions are for `totals`, which are those of the site
 * or of its whole access, over all traced launches. */
struct worded_access word_access(const struct site *site, const struct site_totals *totals);

#endif
