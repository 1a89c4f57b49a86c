/* The recording options. They travel as SECTORLENS_* variables, so that `record` and a plain
 * LD_PRELOAD share one parser. */
#ifndef SECTORLENS_OPTIONS_H
#define SECTORLENS_OPTIONS_H

#include "common/kernel_filter.h"

#define DEFAULT_DATABASE "sectorlens.db"

enum mode { MODE_COUNTERS, MODE_LEAN, MODE_EXACT, MODE_LANES, MODE_FAST, MODE_COUNT };
extern const char *const mode_names[MODE_COUNT];

/* Those that use the Range Profiler, which --metrics adds to. */
static inline bool mode_takes_metrics(enum mode mode) {
    return mode == MODE_COUNTERS || mode == MODE_LEAN || mode == MODE_EXACT;
}

struct options {
    char database[PATH_MAX]; /* with %h, %p and %q{VAR} filled in */
    enum mode modes[MODE_COUNT];
    size_t mode_count;
    bool mode_given;
    struct kernel_filter kernel;
    int64_t skip;
    int64_t count;      /* INT64_MAX: no limit */
    int64_t per_shape;  /* INT64_MAX: no limit */
    int64_t patience;   /* seconds, for a kernel that may be waiting for something */
    int64_t table_size; /* entries in the device table of lanes mode */
    bool profile_from_start;
    bool peer_kernels; /* measure kernels that wait for other GPUs */
    bool stacks;       /* record who made each launch */
    bool progress;
    char metrics[16384];
    char nvtx_include[4096]; /* alternatives, separated by ';' */
    char recording[256];
};

/* An option's flag, and the variable that carries it. */
struct option_name {
    const char *flag;
    const char *variable;
    const char *joiner; /* between the values of a repeated flag; NULL if it takes only one */
};

#define OPTION_COUNT 17
extern const struct option_name option_names[OPTION_COUNT];

/* Reads the environment. The caller frees `options->kernel`, also after a failure. */
bool options_read(struct options *options, struct error *error);

/* The options that are set, as flags: "--mode lean --count 3". */
void options_describe(char *text, size_t size);

/* Fills in %h (host), %p (process id), %q{VAR} and %%. */
bool expand_path(const char *pattern, char path[PATH_MAX], struct error *error);

/* The C library's setenv, even in bash. Bash replaces setenv with one that, before its main has
 * run, hides the inherited variables from getenv and later loses to them. */
void environment_set(const char *name, const char *value, bool overwrite);

/* Makes SECTORLENS_DB absolute and names the recording, for this process's children. */
void options_share_with_children(void);

#endif
