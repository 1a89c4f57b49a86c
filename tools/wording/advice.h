/* Advice, in words. The terminal, JSON, markdown and the page all take theirs from here. */
#ifndef SECTORLENS_WORDING_ADVICE_H
#define SECTORLENS_WORDING_ADVICE_H

#include "tools/analysis/advice.h"

struct worded_change {
    const char *kind, *text, *assumes;
    const char *place;  /* "brighten.cu:9", or the kernel's name without line information */
    const char *source; /* may be NULL */
    const char *caller; /* the line that launched the kernel, if it is not `place`; may be NULL */
    const char
        *generated;      /* the line of a generated kernel, if `place` is its caller; may be NULL */
    const char *gain;    /* the speed-up and the saving */
    const char *kernels; /* those that it serves, with their time */
    const char *why;
    const char *rule; /* may be NULL */

    /* For a table; "-" where there is no prediction. */
    const char *speedup, *saving, *share;
};

struct worded_change word_change(const struct advice *advice, const struct advised_change *change);

/* With the two digits that a prediction can stand for. */
const char *saving_text(double nanoseconds);

/* The GPU time, and what the changes would save. */
const char *advice_headline(const struct advice *advice);

struct labelled {
    const char *label, *text;
    bool is_warning; /* a remark on what the advice does not cover, or cannot be sure of */
};

typedef LIST(struct labelled) labelled_list;

/* Adds nothing if `text` is NULL. */
void add_row(labelled_list *rows, const char *label, const char *text);

/* Fix, gain, kernel and so on. */
labelled_list change_rows(const struct worded_change *words);

/* What is not worth changing, what was not judged, and what limits the predictions. With `all`, the
 * changes that do not pay are listed themselves. */
labelled_list advice_remarks(const struct advice *advice, bool all);

/* For JSON. */
extern const char *const standing_names[STANDING_COUNT];

/* A command that reads this recording: "sectorlens explain app.db". */
const char *reading_command(const struct recording *recording, const char *verb);

#endif
