/* Everything that is printed as text. */
#ifndef SECTORLENS_RENDER_TERMINAL_H
#define SECTORLENS_RENDER_TERMINAL_H

#include <stdio.h>

#include "tools/analysis/advice.h"
#include "tools/analysis/gates.h"

void print_opening(FILE *out, const struct profile *profile);
void print_findings(FILE *out, const struct profile *profile);
void print_omission(FILE *out, size_t kernels);

/* With ~ where requests are estimated, and with * where a time reads too long. */
const char *marked_estimate(const char *requests_source, double value);
const char *marked_duration(double nanoseconds, bool inflated);

struct report_style {
    size_t top;        /* kernels; 0 shows them all */
    bool in_full;      /* each of them gets its sectors explained */
    const char *order; /* what they were sorted by; NULL for their rank */
};

void print_report(FILE *out, const struct profile *profile, const struct advice *advice,
                  const struct report_style *style);
void print_kernel_table(FILE *out, const struct profile *profile, size_t shown);
void print_kernel(FILE *out, const struct kernel *kernel);

/* Gives the function that prints each of the run's launches under that heading. */
typedef void launch_printer(void *out, const struct listed_launch *launch);
launch_printer *print_launch_heading(FILE *out, const struct recording *recording,
                                     const struct run *run);

/* `top` limits the kernels that only get a remark. */
void print_explanation(FILE *out, const struct profile *profile, const line_list *lines,
                       size_t top);
void print_line_body(FILE *out, const struct source_line *line);

/* The kernel's source, with each line's figures beside it. */
void print_source(FILE *out, const struct kernel *kernel, const source_text *text);

/* With `all`, also the kernels that did not change. */
void print_diff(FILE *out, const struct comparison *comparison, bool all);
void print_ruling(FILE *out, const struct ruling *ruling);

#endif
