/* The library's entry points, and the start and end of a run. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/collector.h"
#include "collector/journal.h"
#include "collector/origins/origins.h"
#include "collector/program/nvtx_filter.h"
#include "collector/tracking/contexts.h"
#include "collector/tracking/keeper.h"
#include "common/command.h"
#include "common/utf8.h"

struct options options;
atomic_bool collecting;

int InitializeInjection(void);

static bool names_sectorlens(const char *path) {
    return strstr(path, "libsectorlens") != NULL;
}

/* All that a process pays if it never uses CUDA. The driver calls InitializeInjection later. */
__attribute__((constructor)) static void ask_to_be_injected(void) {
    int saved_errno = errno;
    char path[PATH_MAX];
    const char *other = getenv("CUDA_INJECTION64_PATH");
    if (other && *other && !names_sectorlens(other)) {
        /* The variable marks the children, who need not say it again. */
        if (!getenv("SECTORLENS_RECORDING"))
            journal_warn("other_profiler",
                         "recording nothing, because CUDA_INJECTION64_PATH already names %s",
                         other);
    } else if (library_own_path(path)) {
        environment_set("CUDA_INJECTION64_PATH", path, true);
        environment_set("NVTX_INJECTION64_PATH", path, false);
    }
    options_share_with_children();
    errno = saved_errno;
}

static void read_command_line(char *command, size_t size) {
    FILE *file = fopen("/proc/self/cmdline", "re");
    char *word = NULL;
    size_t capacity = 0;
    while (file && getdelim(&word, &capacity, '\0', file) > 0)
        command_append(command, size, word);
    free(word);
    if (file)
        fclose(file);
}

static void describe_run(struct run_row *run) {
    static char host[HOST_NAME_MAX + 1];
    static char command[16384];
    static char flags[16384];
    int version = driver_version();
    int64_t identity[] = {getpid(), now_ns()};
    gethostname(host, sizeof host);
    read_command_line(command, sizeof command);
    options_describe(flags, sizeof flags);
    *run = (struct run_row){
        .token = id_from_hash(hash_bytes(hash_text(hash_text(0, host), options.recording), identity,
                                         sizeof identity)),
        .pid = getpid(),
        .driver_version = version ? version : UNKNOWN,
        .library_version = UNKNOWN,
        .recording = options.recording,
        .mode = mode_names[options.modes[0]],
        .host = host,
        .command = utf8_mend(command),
        .options = utf8_mend(flags)};
}

static void finish(void) {
    if (!atomic_exchange(&collecting, false))
        return;
    int saved_errno = errno;
    keeper_stop_draining();
    bool sound = contexts_finish();
    if (instrument->follower)
        instrument->follower->finish();
    keeper_stop();
    kernels_suggest_name_base();
    origins_finish();
    journal_close(sound);
    errno = saved_errno;
}

/* CUDA does not survive a fork, and the database connection belongs to the parent. */
static void stop_in_child(void) {
    collecting = false;
}

static void start(void) {
    static struct run_row run;
    struct error error;
    if (!options_read(&options, &error) || !nvtx_filter_check(options.nvtx_include, &error) ||
        !driver_load(&error)) {
        journal_warn("not_started", "%s; recording nothing", error.text);
        return;
    }
    describe_run(&run);
    bool subscribed = instrument_start(&run, &error);
    struct error file_error;
    bool open = journal_open(options.database, &run, options.progress, &file_error);
    if (!subscribed || !open) {
        journal_warn("not_started", "%s; recording nothing",
                     subscribed ? file_error.text : error.text);
        if (subscribed && instrument->follower)
            instrument->follower->finish();
        journal_close(true);
        return;
    }
    pthread_atfork(NULL, NULL, stop_in_child);
    if (options.stacks)
        origins_start();
    keeper_start(run.command);
    atexit(finish);
    collecting = true;
}

/* The driver calls this from cuInit. Trouble is ours alone, so it always reports success. */
int InitializeInjection(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, start);
    errno = saved_errno;
    return 1;
}
