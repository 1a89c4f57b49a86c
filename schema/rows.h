/* The facts that a run records, as the writer takes them. */
#ifndef SECTORLENS_ROWS_H
#define SECTORLENS_ROWS_H

#include "common/base.h"
#include "common/warp.h"

/* In the order of their columns in the launches table. */
enum figure {
    DURATION_NS,
    LOAD_REQUESTS,
    ASYNC_REQUESTS,
    LOAD_SECTORS,
    STORE_REQUESTS,
    STORE_SECTORS,
    L2_READ_SECTORS,
    L2_WRITE_SECTORS,
    L2_WRITE_SECTORS_TOTAL,
    L2_READ_REQUESTS,
    L2_WRITE_REQUESTS,
    DRAM_READ_SECTORS,
    DRAM_WRITE_SECTORS,
    FIGURE_COUNT,
    NO_FIGURE = FIGURE_COUNT
};

enum status {
    STATUS_MEASURED,
    STATUS_SKIPPED,
    STATUS_REJECTED,
    STATUS_FAULTED,
    STATUS_LOST,
    STATUS_COUNT
};
enum launch_kind { KIND_KERNEL, KIND_GRAPH_NODE, KIND_GRAPH };

extern const char *const figure_names[FIGURE_COUNT];
extern const char *const status_names[STATUS_COUNT];
extern const char *const kind_names[3];
extern const char *const space_names[3];
extern const char *const op_names[3];
extern const char *const instruction_names[3];

struct shape {
    uint32_t grid[3], block[3];
};

static inline uint64_t volume(const uint32_t size[3]) {
    return (uint64_t)size[0] * size[1] * size[2];
}

/* Kernels and sites outlive every row that points at them. */
struct kernel_row {
    int64_t id;
    char *mangled, *name, *base_name;
};

struct site_row {
    int64_t id;
    const char *function, *file, *source; /* file and source may be NULL */
    uint32_t pc, line, width;
    enum space space;
    enum op op;
    enum instruction instruction;
};

/* Variables and the driver's own memory are numbered from here. */
#define FIRST_INTERNAL_ALLOCATION 1000000000

struct allocation_row {
    int64_t number; /* from 1; 0 for none */
    const char *kind;
    uint64_t address, size;
};

struct sample_row {
    uint32_t block[3], warp, active, cost, ideal;
    int32_t iteration; /* UNKNOWN where the patch did not count it */
    struct allocation_row allocation;
    uint64_t address[WARP_SIZE];
    int64_t iterations; /* how often this warp ran the site in all; 0 where that is not known */
};

/* The requests of a site that had one cost and one ideal. */
struct cost_class {
    uint32_t cost, ideal;
    int64_t requests;
};

struct site_totals {
    int64_t requests, lanes, bytes, cost, ideal, lines;
};

struct traced_site {
    const struct site_row *site;
    struct site_totals totals;
    struct cost_class *classes;
    struct sample_row *samples;
    size_t class_count, sample_count;

    /* Evidence from every request of the launch that gave the samples. */
    bool has_range, has_address_sum;
    uint64_t lowest, highest; /* of all lanes' addresses */
    uint64_t address_sum;     /* of each request's first active lane, modulo 2^64 */
};

struct stray_row {
    const struct site_row *site;
    uint64_t address;

    uint32_t block[3], thread[3];
    struct allocation_row nearest;
};

/* Owns its arrays. `sites` is empty when an earlier launch has brought the same trace. */
struct trace_rows {
    struct traced_site *sites;
    struct stray_row *strays;
    size_t site_count, stray_count;
};

/* Owns `nvtx`, `detail`, `values` and `trace`; the other strings are constants. */
struct launch_row {
    int64_t seq, device, stream, trace_id;
    const struct kernel_row *kernel;
    struct shape shape;
    enum launch_kind kind;
    enum status status;
    bool duration_inflated;
    uint16_t first_value, value_count; /* positions, in device_metrics, of `values` */
    const char *reason, *requests_source;
    char *nvtx, *detail;
    double *values; /* NaN where unknown */
    struct trace_rows *trace;
    int64_t figures[FIGURE_COUNT];
};

struct device_row {
    int64_t device, multiprocessors, l2_bytes, watchdog;
    char name[96], compute_capability[24];
};

/* Owns `name`. */
struct metric_row {
    int64_t device, position;
    char *name;
    enum figure figure;
    bool requested;
};

/* Owns `call`, `code` and `detail`. */
struct event_row {
    int64_t number, seq;
    const char *kind;
    char *call, *code, *detail;
};

struct row {
    enum { ROW_LAUNCH, ROW_DEVICE, ROW_METRIC, ROW_EVENT } type;
    union {
        struct launch_row launch;
        struct device_row device;
        struct metric_row metric;
        struct event_row event;
    };
};

struct run_row {
    int64_t token, pid, driver_version, library_version;
    const char *recording, *mode, *host, *command, *options, *library;
};

/* A launch with no figures. */
struct launch_row launch_row_new(const struct kernel_row *kernel, enum launch_kind kind,
                                 struct shape shape);

/* The row id for a content hash. It fits a JSON number. */
static inline int64_t id_from_hash(uint64_t hash) {
    return (int64_t)(hash >> 12);
}

int64_t shape_id(const struct kernel_row *kernel, const struct shape *shape);
void trace_rows_free(struct trace_rows *trace);
void row_free(struct row *row);

/* The heap memory that a row holds, roughly. */
size_t row_weight(const struct row *row);

#endif
