/* Everything that is printed as text. */
#ifndef SECTORLENS_RENDER_TERMINAL_H
#define SECTORLENS_RENDER_TERMINAL_H

#include <stdio.h>

#include "tools/analysis/gates.h"

void print_opening(FILE *out, const struct profile *profile);
void print_findings(FILE *out, const struct profile *profile);
void print_omission(FILE *out, size_t kernels);

/* `top` limits the kernels; 0 shows them all. */
void print_report(FILE *out, const struct profile *profile, size_t top);
void print_kernel(FILE *out, const struct kernel *kernel);

void print_launch_heading(FILE *out, const struct run *run);
void print_launch(void *out, const struct listed_launch *launch);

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
