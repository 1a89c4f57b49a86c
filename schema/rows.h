/* The facts that a run records, as the writer takes them. */
#ifndef SECTORLENS_ROWS_H
#define SECTORLENS_ROWS_H

#include "common/base.h"
#include "common/warp.h"

/* A launch's id is its run's id times this, plus its seq. SQL files may use the name too. */
#define IDS_PER_RUN INT64_C(10000000000)

/* A new figure also needs its column in the newest migration, and its place in the views and in the
 * loader's statement. */
#define FIGURES(X)                                                                                 \
    X(DURATION_NS, "duration_ns")                                                                  \
    X(LOAD_REQUESTS, "load_requests")                                                              \
    X(ASYNC_REQUESTS, "async_requests")                                                            \
    X(LOAD_SECTORS, "load_sectors")                                                                \
    X(STORE_REQUESTS, "store_requests")                                                            \
    X(STORE_SECTORS, "store_sectors")                                                              \
    X(L2_READ_SECTORS, "l2_read_sectors")                                                          \
    X(L2_WRITE_SECTORS, "l2_write_sectors")                                                        \
    X(L2_WRITE_SECTORS_TOTAL, "l2_write_sectors_total")                                            \
    X(L2_READ_REQUESTS, "l2_read_requests")                                                        \
    X(L2_WRITE_REQUESTS, "l2_write_requests")                                                      \
    X(DRAM_READ_SECTORS, "dram_read_sectors")                                                      \
    X(DRAM_WRITE_SECTORS, "dram_write_sectors")                                                    \
    X(L1_WAVEFRONTS, "l1_wavefronts")                                                              \
    X(INSTRUCTIONS, "instructions")                                                                \
    X(SM_CYCLES, "sm_cycles")                                                                      \
    X(SM_ACTIVE_CYCLES, "sm_active_cycles")                                                        \
    X(WARP_CYCLES, "warp_cycles")                                                                  \
    X(L2_SECTORS, "l2_sectors")                                                                    \
    X(L2_ATOMIC_CYCLES, "l2_atomic_cycles")                                                        \
    X(L1_OTHER_SECTORS, "l1_other_sectors")

#define FIGURE_CONSTANT(constant, column) constant,
enum figure { FIGURES(FIGURE_CONSTANT) FIGURE_COUNT, NO_FIGURE = FIGURE_COUNT };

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
extern const char *const instruction_names[INSTRUCTION_COUNT];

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

/* One version of a file: an edit gives it another id. */
struct source_file_row {
    int64_t id;
    const char *path;
    bool from_library;
};

struct source_line_row {
    const struct source_file_row *file;
    uint32_t line;
    const char *text; /* with its indentation; NULL where the file could not be read */
};

/* A kernel, or a function that is not inlined. */
struct function_row {
    int64_t id;
    const char *name;
    const struct source_file_row *file; /* NULL without line information */
    uint32_t first_line, last_line;
    struct source_line_row *lines; /* the text around it, and around all that is inlined in it */
    size_t line_count;
};

/* `file`, `line` and `source` are those of the innermost frame that is the user's own. */
struct site_row {
    int64_t id;
    const char *function, *file, *source; /* file and source may be NULL */
    uint32_t pc, line, width;
    enum space space;
    enum op op;
    enum instruction instruction;
    const struct function_row *holder; /* may be NULL */
    struct source_line_row *frames;    /* the inline chain, innermost first */
    size_t frame_count;
};

/* Variables and the driver's own memory are numbered from here. */
#define FIRST_INTERNAL_ALLOCATION 1000000000

/* A pointer among a kernel's arguments, as the reading side knows it. */
struct pointer_argument {
    uint64_t address;
    size_t order;              /* among the kernel's pointers */
    uint32_t position, offset; /* as in argument_row */
    bool is_member;            /* of a struct */
    bool is_repeated;          /* another has the same address */
    const char *name;          /* of the parameter; NULL unless the source gives it for certain */
};

struct allocation_row {
    int64_t number; /* from 1; 0 for none */
    const char *kind;
    uint64_t address, size;
    const struct pointer_argument *argument; /* that a loaded sample goes by; may be NULL */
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

static inline void totals_add(struct site_totals *sum, const struct site_totals *part,
                              int64_t times) {
    sum->requests += part->requests * times;
    sum->lanes += part->lanes * times;
    sum->bytes += part->bytes * times;
    sum->cost += part->cost * times;
    sum->ideal += part->ideal * times;
    sum->lines += part->lines * times;
}

struct traced_site {
    const struct site_row *site;
    struct site_totals totals;
    struct cost_class *classes;
    struct sample_row *samples;
    size_t class_count, sample_count;

    /* Evidence from every request of the launch that gave the samples. */
    bool has_range, has_address_sum;
    uint64_t lowest, highest; /* of all lanes' addresses */
    uint64_t address_sum;     /* of the same, modulo 2^64 */
};

enum access_problem { ACCESS_OUTSIDE, ACCESS_MISALIGNED, ACCESS_SHARED_OVERRUN, ACCESS_PROBLEMS };
extern const char *const access_problem_names[ACCESS_PROBLEMS];

struct stray_row {
    const struct site_row *site;
    uint64_t address; /* in shared memory, from the start of the block's own */
    uint32_t block[3], thread[3];
    struct allocation_row nearest;
    enum access_problem problem;
    int64_t shared_bytes; /* of the block, for an access to shared memory; may be UNKNOWN */
};

/* A kernel's scalar parameter, or a pointer at `offset` inside a larger one. */
struct argument_row {
    uint32_t position, offset, size;
    uint64_t value;
    struct allocation_row allocation; /* that it points into */
};

/* Owns its arrays. `sites` is empty when an earlier launch has brought the same trace. */
struct trace_rows {
    struct traced_site *sites;
    struct stray_row *strays;
    size_t site_count, stray_count;
    bool is_first;                     /* to bring this trace, and so the facts below */
    const struct function_row *kernel; /* may be NULL */
    int64_t uses_tensor_maps;          /* 0, 1 or UNKNOWN */
    int64_t child_grids;               /* launched from the device, and counted in the sites */
    struct argument_row *arguments;
    size_t argument_count;
};

/* A function on the host's stack. Frames outlive every row that points at them. */
struct host_frame_row {
    int64_t id;
    const char *function, *file, *source; /* each may be NULL */
    const char *object;                   /* NULL for a frame of Python's */
    uint64_t offset;
    uint32_t line;
    bool is_own;
    const struct host_frame_row *inlined_in;
};

/* Owns the array `frames` and both texts, which may be NULL. */
struct stack_row {
    int64_t id;
    const struct host_frame_row **frames; /* innermost first */
    size_t count;
    const struct host_frame_row *origin; /* may be NULL */
    char *operator_name, *autograd_node;
};

/* Who made a launch; all zero where that is not recorded. */
struct origin {
    int64_t stack_id;
    uint64_t key; /* equal for launches that one line made in one way */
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
    struct origin origin;
    int64_t figures[FIGURE_COUNT];
    int64_t registers, local_bytes; /* of a thread */
    int64_t shared_bytes;           /* of a block, static and dynamic */
    int64_t start_ns;               /* from the start of the run */
    int64_t joint;                  /* the number of its joint_row; 0 for none */
};

/* A copy or a memset. Owns `nvtx`; the other strings are constants. */
struct timed_transfer_row {
    int64_t number, after_seq, device, stream, stack_id, bytes, start_ns, duration_ns, joint;
    const char *kind, *direction;
    char *nvtx;
};

/* The traffic of launches and transfers that cannot be told apart. */
struct joint_row {
    int64_t number, device, start_ns;
    int64_t figures[FIGURE_COUNT];
};

struct device_row {
    int64_t device, multiprocessors, l2_bytes, watchdog;
    char name[96], compute_capability[24];

    /* Each is 0 where the driver does not say. The clocks are the peak ones. */
    int64_t sm_clock_khz, memory_clock_khz, memory_bus_bits;
    int64_t threads_per_sm, blocks_per_sm, registers_per_sm, shared_bytes_per_sm;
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
    enum { ROW_LAUNCH, ROW_DEVICE, ROW_METRIC, ROW_EVENT, ROW_STACK, ROW_TRANSFER, ROW_JOINT } type;
    union {
        struct launch_row launch;
        struct device_row device;
        struct metric_row metric;
        struct event_row event;
        struct stack_row stack;
        struct timed_transfer_row transfer;
        struct joint_row joint;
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
