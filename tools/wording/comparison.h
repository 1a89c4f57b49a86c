/* What `diff` and `check` found, in words. */
#ifndef SECTORLENS_WORDING_COMPARISON_H
#define SECTORLENS_WORDING_COMPARISON_H

#include "tools/analysis/gates.h"
#include "tools/wording/advice.h"

extern const char *const change_names[CHANGE_COUNT];

/* "a -> b", or just "a" where they read alike. */
const char *step_text(const char *old, const char *new);

/* "local sectors a launch 0 -> 4,096". */
const char *measure_text(const struct kernel *old, const struct kernel *new, enum measure measure);

/* The figure that decided a judgement; NULL if none did. */
const char *why_text(const struct kernel_pair *pair, const struct judgement *judgement);

/* "22.8 µs -> 449 µs (19.7x slower)". The factor is left out unless `differs`. */
const char *time_step_text(double old_ns, double new_ns, bool differs);

/* GPU time, launches and traffic, of the whole program. */
labelled_list comparison_totals(const struct comparison *comparison);

/* Its verdict; or "slower" or "faster". */
const char *pair_label(const struct kernel_pair *pair);

/* Every figure of a pair that is worth a look. */
const char *pair_text(const struct kernel_pair *pair);

/* The gain that was predicted for the old kernel's fixes, beside the measured one. May be NULL. */
const char *outcome_of_fix_text(const struct kernel_pair *pair);

const char *line_pair_text(const struct line_pair *pair);

/* Why the figures may mislead: another GPU, or launches that one side lacks. */
struct sentences comparison_warnings(const struct comparison *comparison);

/* "Kernels: 1 worse, 0 better, 3 same." */
const char *change_counts_text(const struct comparison *comparison);

const char *remark_text(const struct ruling *ruling, const struct remark *remark);
const char *ruling_text(const struct ruling *ruling);

#endif
