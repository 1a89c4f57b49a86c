/* The rule, the cause and the fixes of an access, in words. Renderers see no more of them. */
#ifndef SECTORLENS_WORDING_ACCESS_H
#define SECTORLENS_WORDING_ACCESS_H

#include "tools/analysis/fixes/fix.h"
#include "tools/analysis/profile.h"

struct worded_fix {
    const char *kind, *text, *assumes, *prediction;
    const struct gain *gain;       /* NULL for a modelled kernel */
    const char *time;              /* the predicted speed-up; NULL without durations */
    int64_t cost, lines;           /* predicted */
    int64_t net_before, net_after; /* the cost of all that it changes in the same space */
    bool scaled;                   /* from a rule that does not give the traced totals exactly */
    uint32_t block[3];             /* the new block, or zeros */
};

struct worded_access {
    /* All three are NULL where no rule fits. */
    const char *rule;      /* in bytes, for the one instruction */
    const char *index;     /* in elements, for the whole access, as `model --index` takes it */
    const char *rule_text; /* the index, with what its letters stand for */

    const char *cause; /* NULL if it is not known */
    const char *cause_text;
    LIST(struct worded_fix) fixes; /* best first */
    struct sentences notes;
};

/* For the access that `site` belongs to. Predictions are for `totals`, which are the site's own
 * member or those of its whole access, over all traced launches. */
struct worded_access word_access(const struct site *site, const struct site_totals *totals);

/* Why the access costs what it does. */
const char *cause_text(const struct access *access, const struct verdict *verdict);
const char *note_text(const struct access *access, const struct note *note);

/* What to change, and what must hold for that to be right. */
const char *fix_text(const struct fix *fix);
const char *fix_assumes(const struct fix *fix);

/* The cause in one word. Local traffic is never called ideal, as registers would need none. */
const char *brief_cause(const struct line_part *part, const char *unknown);

#endif
