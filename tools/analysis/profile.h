/* A recording as the analysis sees it: kernels, their source lines, and the lines' instructions. */
#ifndef SECTORLENS_ANALYSIS_PROFILE_H
#define SECTORLENS_ANALYSIS_PROFILE_H

#include "tools/analysis/footprint.h"
#include "tools/analysis/launch.h"
#include "tools/load/recording.h"

#define SPACE_COUNT (SPACE_LOCAL + 1)
#define OP_COUNT (OP_ATOMIC + 1)

/* An instruction, over all of its kernel's traced launches. */
struct site {
    const struct site_row *row;
    struct site_totals totals;
    cost_classes classes; /* most requests first */
    const struct source_line *line;
    bool in_library;

    /* NULL unless the site ran in a launch that was explained. */
    const struct trace_use *explained_by;
    const struct traced_site *example;
    const struct access *access;
};

/* The instructions of one source line that have the same space and op. Without line information
 * a whole kernel counts as one line. */
struct source_line {
    struct kernel *kernel;
    const struct site_row *row; /* its first instruction's */
    struct site_totals totals;
    struct site *sites; /* most excess first */
    size_t site_count;
    double saving_ns; /* of the advised changes at it */
    double weight;    /* what its waste may cost; it only orders lines */
};

#define EACH_SITE(site, line)                                                                      \
    for (const struct site *site = (line)->sites; site < (line)->sites + (line)->site_count; site++)

/* It has excess, or is in local memory, all of whose traffic registers would avoid. */
bool line_wastes(const struct source_line *line);

/* The instructions of a line that make one access, as the copies in an unrolled loop do. */
struct line_part {
    const struct site *site; /* the one with the most excess */
    int64_t instructions;
    struct site_totals totals;
    cost_classes classes; /* most requests first */
};

typedef LIST(struct line_part) line_parts;

/* Most excess first. */
line_parts parts_of(const struct source_line *line);

/* Its excess; in local memory, all of its traffic. */
int64_t wasted_traffic(const struct source_line *line);

enum agreement { NOT_COMPARED, AGREE, DISAGREE, DIFFERENT_LAUNCHES };

/* NaN throughout if no launch was timed. Times that read too long count only if there are no
 * others. */
struct durations {
    double median;
    double error; /* the median's standard error */
};

/* One kernel at one launch shape. */
struct kernel {
    const struct kernel_shape *recorded;
    const struct launch_sums *timed, *counted, *traced; /* NULL where nothing was measured so */
    const struct launch_sums *shown; /* the one that its headline figures come from */
    enum agreement agreement;
    int64_t compared, differing; /* launches, between counters and lanes */
    LIST(struct metric_sum) metrics;

    LIST(struct site) sites;        /* line by line */
    LIST(struct source_line) lines; /* worst first */
    struct site_totals totals[SPACE_COUNT][OP_COUNT];

    struct durations durations;
    double time_ns;    /* of all launches, also those left out of a sample; NaN if none was timed */
    double time_share; /* of the profile's */
    bool timed_by_nodes; /* a graph's total, whose time another run has node by node */
    double weight;       /* as for a line */

    double waste_ns;  /* what it would save if nothing were wasted; 0 if that would not pay */
    double saving_ns; /* of the advised changes */
    bool advised;
    struct kernel_time *time; /* what limits it, and what its fixes gain; see time/gains.h */

    bool examined; /* its samples were looked for; both of these stay NULL if it has none */

    const struct explanation *explanation;
};

typedef LIST(const struct source_line *) line_list;

struct profile {
    const struct recording *recording;
    LIST(struct kernel *) kernels; /* worst first */
    line_list lines;               /* of all kernels, worst first */
    double time_ns;                /* of all kernels; NaN if none was timed */
    enum mode counting; /* the most telling of its modes that count; MODE_COUNT if it has none */
    double busy_ns; /* for which any launch or transfer ran, summed over GPUs; NaN without starts */
    double overlap_ns; /* by which their durations add up to more than that */
};

struct profile *profile_of(const struct recording *recording);

/* The name of its first GPU, or NULL. */
const char *gpu_of(const struct recording *recording);

/* A kernel by itself, with its lines in the order of the source. */
struct kernel *kernel_of(const struct kernel_shape *recorded);

/* By file and line, and then by space and op. Instructions without a line come last. */
int source_order(const struct site_row *a, const struct site_row *b);

/* Orders traces by how well each stands for its kernel, best first: by the excess that its launches
 * hold, and then by their cost. For qsort, on pointers to struct trace_use. */
int by_representativeness(const void *left, const void *right);

#endif
