#include "common/options.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

const char *const mode_names[MODE_COUNT] = {"counters", "lean", "exact", "lanes", "fast"};

enum option_id {
    DB,
    MODE,
    KERNEL,
    EXCLUDE,
    NAME_BASE,
    SKIP,
    COUNT,
    PER_SHAPE,
    METRICS,
    NVTX,
    FROM_START,
    PEERS,
    PATIENCE,
    TABLE,
    STACKS,
    PROGRESS,
    RECORDING
};

const struct option_name option_names[OPTION_COUNT] = {
    [DB] = {"output", "SECTORLENS_DB"},
    [MODE] = {"mode", "SECTORLENS_MODE", ";"},
    [KERNEL] = {"kernel", "SECTORLENS_KERNEL", "\n"},
    [EXCLUDE] = {"exclude-kernel", "SECTORLENS_EXCLUDE_KERNEL", "\n"},
    [NAME_BASE] = {"kernel-name-base", "SECTORLENS_KERNEL_NAME_BASE"},
    [SKIP] = {"skip", "SECTORLENS_SKIP"},
    [COUNT] = {"count", "SECTORLENS_COUNT"},
    [PER_SHAPE] = {"per-shape", "SECTORLENS_PER_SHAPE"},
    [METRICS] = {"metrics", "SECTORLENS_METRICS", ";"},
    [NVTX] = {"nvtx-include", "SECTORLENS_NVTX_INCLUDE", ";"},
    [FROM_START] = {"profile-from-start", "SECTORLENS_PROFILE_FROM_START"},
    [PEERS] = {"peer-kernels", "SECTORLENS_PEER_KERNELS"},
    [PATIENCE] = {"patience", "SECTORLENS_PATIENCE"},
    [TABLE] = {"table-size", "SECTORLENS_TABLE_SIZE"},
    [STACKS] = {"stacks", "SECTORLENS_STACKS"},
    [PROGRESS] = {"progress", "SECTORLENS_PROGRESS"},
    [RECORDING] = {"recording", "SECTORLENS_RECORDING"},
};

/* Empty when the option is not set. */
static struct slice given(enum option_id id) {
    const char *text = getenv(option_names[id].variable);
    return text ? trimmed(text, strlen(text)) : (struct slice){"", 0};
}

static bool refuse(enum option_id id, const char *expected, struct error *error) {
    struct slice text = given(id);
    return fail(error, "--%s (%s) takes %s, not '%.*s'", option_names[id].flag,
                option_names[id].variable, expected, (int)MIN(text.length, 80), text.text);
}

static bool read_number(enum option_id id, int64_t least, int64_t most, int64_t *value,
                        struct error *error) {
    if (!given(id).length || (parse_integer(given(id), value) && *value >= least && *value <= most))
        return true;
    char expected[80];
    snprintf(expected, sizeof expected,
             most == INT64_MAX ? "a whole number, %" PRId64 " or more"
                               : "a whole number from %" PRId64 " to %" PRId64,
             least, most);
    return refuse(id, expected, error);
}

static bool read_switch(enum option_id id, bool *value, struct error *error) {
    static const char *const words[] = {"off", "on", "no", "yes", "0", "1", "false", "true"};
    if (!given(id).length)
        return true;
    int found = find_word(given(id), words, COUNT_OF(words));
    *value = found % 2 == 1;
    return found >= 0 || refuse(id, "on or off", error);
}

static bool read_text(enum option_id id, char *text, size_t size, struct error *error) {
    struct slice value = given(id);
    if (value.length >= size)
        return fail(error, "--%s is longer than %zu bytes", option_names[id].flag, size - 1);
    snprintf(text, size, "%.*s", (int)value.length, value.text);
    return true;
}

static bool read_modes(struct options *options, struct error *error) {
    const char *cursor = given(MODE).text;
    unsigned seen = 0;
    for (struct slice word; next_item(&cursor, ",;+ \t\r\n", &word);) {
        int mode = find_word(word, mode_names, MODE_COUNT);
        if (mode < 0)
            return refuse(MODE, "counters, lean, exact, lanes or fast", error);
        if (!(seen & (1U << mode)))
            options->modes[options->mode_count++] = (enum mode)mode;
        seen |= 1U << mode;
    }
    options->mode_given = seen != 0;
    options->mode_count = MAX(options->mode_count, 1);
    bool takes_metrics = false;
    for (size_t i = 0; i < options->mode_count; i++)
        takes_metrics |= mode_takes_metrics(options->modes[i]);
    const char *name = mode_names[options->modes[0]];
    if (!takes_metrics && given(METRICS).length)
        return fail(error,
                    "--metrics needs counters, which %s mode does not %s: use --mode counters,%s",
                    name, options->modes[0] == MODE_LANES ? "read" : "let you choose", name);
    return true;
}

/* Writes what the macro at `*cursor` stands for, and steps over it. */
static bool expand_macro(const char **cursor, char value[PATH_MAX], struct error *error) {
    const char *macro = *cursor;
    const char *close = strchr(macro, '}');
    *cursor += 2;
    if (macro[1] == 'h') {
        gethostname(value, PATH_MAX);
    } else if (macro[1] == 'p') {
        snprintf(value, PATH_MAX, "%d", (int)getpid());
    } else if (macro[1] == 'q' && macro[2] == '{' && close) {
        snprintf(value, PATH_MAX, "%.*s", (int)(close - macro - 3), macro + 3);
        const char *variable = getenv(value);
        if (!variable)
            return fail(error, "the database's name uses %%q{%.200s}, which is not set", value);
        snprintf(value, PATH_MAX, "%s", variable);
        *cursor = close + 1;
    } else {
        snprintf(value, PATH_MAX, "%%");
        *cursor -= macro[1] != '%';
    }
    return true;
}

bool expand_path(const char *pattern, char path[PATH_MAX], struct error *error) {
    size_t length = 0;
    path[0] = '\0';
    while (*pattern) {
        char piece[PATH_MAX];
        piece[0] = *pattern;
        piece[1] = '\0';
        if (*pattern != '%')
            pattern++;
        else if (!expand_macro(&pattern, piece, error))
            return false;
        length += (size_t)snprintf(path + length, PATH_MAX - length, "%s", piece);
        if (length >= PATH_MAX)
            return fail(error, "the database's name is longer than %d bytes", PATH_MAX - 1);
    }
    return true;
}

bool options_read(struct options *options, struct error *error) {
    *options = (struct options){.count = INT64_MAX,
                                .per_shape = INT64_MAX,
                                .patience = 8,
                                .table_size = 1 << 17,
                                .profile_from_start = true,
                                .progress = true};
    char database[PATH_MAX] = "";
    return read_modes(options, error) && read_text(DB, database, sizeof database, error) &&
           expand_path(*database ? database : DEFAULT_DATABASE, options->database, error) &&
           kernel_filter_parse(&options->kernel, given(KERNEL).text, error) &&
           kernel_filter_exclude(&options->kernel, given(EXCLUDE).text, error) &&
           kernel_filter_set_base(&options->kernel, given(NAME_BASE).text, error) &&
           read_number(SKIP, 0, INT64_MAX, &options->skip, error) &&
           read_number(COUNT, 1, INT64_MAX, &options->count, error) &&
           read_number(PER_SHAPE, 1, INT64_MAX, &options->per_shape, error) &&
           read_number(PATIENCE, 1, 86400, &options->patience, error) &&
           read_number(TABLE, 16, 1 << 24, &options->table_size, error) &&
           read_switch(FROM_START, &options->profile_from_start, error) &&
           read_switch(PEERS, &options->peer_kernels, error) &&
           read_switch(STACKS, &options->stacks, error) &&
           read_switch(PROGRESS, &options->progress, error) &&
           read_text(METRICS, options->metrics, sizeof options->metrics, error) &&
           read_text(NVTX, options->nvtx_include, sizeof options->nvtx_include, error) &&
           read_text(RECORDING, options->recording, sizeof options->recording, error);
}

void options_describe(char *text, size_t size) {
    size_t length = 0;
    text[0] = '\0';
    for (enum option_id id = MODE; id < PROGRESS; id++) {
        const char *lines = given(id).text;
        for (struct slice line; length < size && next_item(&lines, "\n", &line);)
            length +=
                (size_t)snprintf(text + length, size - length, "%s--%s %.*s", length ? " " : "",
                                 option_names[id].flag, (int)line.length, line.text);
    }
}

void environment_set(const char *name, const char *value, bool overwrite) {
    __typeof__(setenv) *from_libc = (__typeof__(setenv) *)dlsym(RTLD_NEXT, "setenv");
    (from_libc ? from_libc : setenv)(name, value, overwrite);
}

static void make_database_absolute(void) {
    struct slice name =
        given(DB).length ? given(DB) : trimmed(DEFAULT_DATABASE, strlen(DEFAULT_DATABASE));
    char directory[PATH_MAX];
    char path[4 * PATH_MAX];
    if (name.text[0] == '/' || !getcwd(directory, sizeof directory))
        return;
    size_t length = 0;
    for (const char *c = directory; *c; c++) {
        if (*c == '%')
            path[length++] = '%';
        path[length++] = *c;
    }
    snprintf(path + length, sizeof path - length, "/%.*s", (int)name.length, name.text);
    environment_set(option_names[DB].variable, path, true);
}

void options_share_with_children(void) {
    make_database_absolute();
    if (given(RECORDING).length)
        return;
    char host[HOST_NAME_MAX + 1] = "";
    char name[160];
    struct timespec now;
    gethostname(host, sizeof host);
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(name, sizeof name, "%s-%d-%lld.%09ld", host, (int)getpid(), (long long)now.tv_sec,
             now.tv_nsec);
    environment_set(option_names[RECORDING].variable, name, true);
}
