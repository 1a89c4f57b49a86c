/* Sentences that go with the page's pictures. */
#ifndef SECTORLENS_WORDING_PAGE_H
#define SECTORLENS_WORDING_PAGE_H

#include "tools/analysis/profile.h"

/* Shortened as in the terminal, but cut only where it is very long. */
const char *readable_name(const struct kernel *kernel);

/* What to do where a recording stops short of advice. Both are NULL where it does not. */
struct next_step {
    const char *text;
    const char *command; /* may be NULL */
};

struct next_step kernel_next_step(const struct profile *profile, const struct kernel *kernel);
struct next_step recording_next_step(const struct profile *profile);

/* "8 sectors in 8 lines, where 4 would do." */
const char *request_text(const struct site_row *site, const struct sample_row *sample);

/* What a request's drawing does not show of its cost. May be NULL. */
const char *drawing_note(const struct site_row *site, const struct sample_row *sample);

/* What stands for the warp after a fix that gives none to draw. */
const char *no_warp_text(const struct site_totals *after);

/* That a line has `count` accesses beside those shown. NULL for none. */
const char *lesser_accesses_text(int64_t count);

/* What a chart's bars stand for, when `bars` of them cover `launches`. */
const char *chart_caption(const struct launch_sums *sums, size_t launches, size_t bars);

/* That the page has no room for `count` of something. NULL for none. */
const char *left_out_text(size_t count, const char *noun);

#endif
