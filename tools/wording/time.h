/* What the time model found, in words. */
#ifndef SECTORLENS_WORDING_TIME_H
#define SECTORLENS_WORDING_TIME_H

#include "tools/analysis/time/gains.h"

/* What follows "limited by". NULL for LIMITER_UNKNOWN. */
const char *limiter_text(enum limiter limiter);

/* "3,120 GB/s to and from DRAM, 65% of the card's peak". NULL if it was not measured. */
const char *bandwidth_text(const struct time_account *account);

/* "3.7x". */
const char *factor_text(double factor);

/* "About 3.7x faster (predicted)." NULL if nothing is predicted. */
const char *speedup_text(const struct time_prediction *prediction);

/* Why a launch is slow where its sectors do not show it, and where the model is in doubt. */
struct sentences time_notes(const struct timed_launch *launch, const struct time_account *account);

/* What predictions on this basis lack. NULL if they have the counters, or there are none. */
const char *rough_text(enum basis basis);

/* That the model is uncalibrated on `device`; one report needs to say it only once. */
const char *uncalibrated_text(const struct device_row *device);

/* For a fix whose change is not GRID_KEEP. */
const char *grid_fix_kind(const struct grid_fix *fix);
const char *grid_fix_text(const struct timed_launch *launch, const struct grid_fix *fix);
const char *grid_fix_assumes(const struct timed_launch *launch, const struct grid_fix *fix);

/* The same for a fix of either sort. */
const char *gain_kind(const struct gain *gain);
const char *gain_text(const struct kernel *kernel, const struct gain *gain);
const char *gain_assumes(const struct kernel *kernel, const struct gain *gain);

/* Alone, and with its companions. NULL if nothing is predicted. */
const char *gain_speedup_text(const struct kernel *kernel, const struct gain *gain);

#endif
