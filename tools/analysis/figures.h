/* Sums, means and ratios of a kernel's figures. */
#ifndef SECTORLENS_ANALYSIS_FIGURES_H
#define SECTORLENS_ANALYSIS_FIGURES_H

#include "tools/analysis/profile.h"

#define NOISE_SECTORS 64 /* a launch's own housekeeping, as seen at L2 */

/* The figures of loads, and of stores. */
struct direction {
    enum figure requests, sectors, l2_sectors, l2_requests, dram_sectors;
};
extern const struct direction directions[2];

/* Over the counted launches, or a duration over the timed ones that no filter left out. UNKNOWN or
 * NaN unless all of them have it. Here and below, `sums` may be NULL. */
int64_t figure_sum(const struct launch_sums *sums, enum figure figure);
double figure_mean(const struct launch_sums *sums, enum figure figure);
int64_t measured_launches(const struct launch_sums *sums);

/* The measured launches that have counts; and all launches that have a duration. */
int64_t counted_launches(const struct launch_sums *sums);
int64_t timed_launches(const struct launch_sums *sums);

/* `sums` is one of the kernel's own, and not NULL. */
enum mode mode_of(const struct kernel *kernel, const struct launch_sums *sums);

/* Whether any mode measured a launch of it. */
bool is_measured(const struct kernel *kernel);
bool is_timed_fast(const struct kernel *kernel);

/* Fast mode's counts, if no other mode has more to say of the kernel; else NULL. */
const struct launch_sums *fast_counts(const struct kernel *kernel);

/* Those that reached the GPU, measured or not. */
int64_t launches_run(const struct launch_sums *sums);

/* NaN where it is unknown, or where no request could have such a ratio. `op` is a load or store. */
double sectors_per_request(int64_t sectors, int64_t requests);
double kernel_sectors_per_request(const struct kernel *kernel, enum op op);
double level_per_request(const struct kernel *kernel, enum op op, double sectors_a_launch);
double figure_per_warp(const struct kernel *kernel, const struct launch_sums *sums,
                       enum figure figure);

/* Global loads and stores at L1. NaN if not measured. */
double sectors_per_launch(const struct kernel *kernel);

/* A launch's sectors at L1: the counted ones, or the traced where the counters lack this op. */
double l1_sectors(const struct kernel *kernel, enum op op);

/* In sectors, or for shared memory in wavefronts. */
double line_cost_per_launch(const struct source_line *line);

/* Over all traced launches and every op. */
struct site_totals space_totals(const struct kernel *kernel, enum space space);

/* Ideal over actual; NaN without a traced access to that space. */
double space_efficiency(const struct kernel *kernel, enum space space);

/* The part of a direction's excess L1 sectors that also went to L2. NaN unless it was both counted
 * and traced, and has excess. */
double excess_reaching_l2(const struct kernel *kernel, enum op op);

/* A metric's mean over the kernel's launches, or NaN. */
double metric_mean(const struct kernel *kernel, const char *name);

/* Launches that a filter left out count only if there are no others. */
struct durations durations_of(const struct launch_sums *sums);

/* Whether all of its times read too long. */
bool is_inflated(const struct kernel *kernel);

bool has_async_copies(const struct kernel *kernel);

/* Where the L1 figures come from that may stand beside L2's: the counters, if the trace differs. */
const struct launch_sums *l1_beside_l2(const struct kernel *kernel);

/* L2 counted more sectors than the kernel's known accesses can explain. */
bool exceeds_l1(const struct kernel *kernel, enum op op);

/* What the trace of a kernel cannot have seen. */
struct blind_spots {
    bool beyond_trace[2]; /* by op: L2 saw more than its accesses account for */
    bool unseen_input;    /* there are no counters to tell, but its data comes from somewhere */
};
struct blind_spots blind_spots_of(const struct kernel *kernel);

#endif
