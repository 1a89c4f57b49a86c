#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/counters/plan.h"
#include "collector/program/nvtx_filter.h"
#include "collector/vendor/sanitizer_library.h"
#include "common/command.h"
#include "schema/writer.h"
#include "tools/load/sql.h"
#include "tools/probe.h"
#include "tools/render/text.h"
#include "tools/verbs/record.h"

#define EXIT_NOT_FOUND 127
#define EXIT_NOT_RUNNABLE 126

/* Enough for a median that a cold first launch does not move, and few enough to be quick. */
#define ADVICE_PER_SHAPE "4"

static const int passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGCONT};
static struct sigaction original_actions[COUNT_OF(passed_on)];
static volatile sig_atomic_t program, interrupted;

static void say(const char *text) {
    fputs("sectorlens: ", stderr);
    text_put(stderr, text);
    fputc('\n', stderr);
}

/* A flag overrides its variable. Repeated, it adds to a list. */
static void set_variable(const struct option_name *name, const char *value, bool repeated) {
    if (repeated && name->joiner)
        value = format("%s%s%s", getenv(name->variable), name->joiner, value);
    setenv(name->variable, value, 1);
}

static void read_flags(int argc, char **argv, const struct guest_options *guest) {
    static const struct {
        const char *flag, *also;
        int letter;
    } short_forms[] = {{"output", "db", 'o'},
                       {"kernel", "kernel-name", 'k'},
                       {"skip", "launch-skip", 's'},
                       {"count", "launch-count", 'c'}};
    struct option options[OPTION_COUNT + COUNT_OF(short_forms) + MOST_GUEST_OPTIONS + 3] = {
        {"help", no_argument, NULL, 'h'}, {"nvtx", no_argument, NULL, 'n'}};
    int codes[OPTION_COUNT];
    bool seen[OPTION_COUNT] = {0};
    size_t count = 2;
    for (int i = 0; i < OPTION_COUNT; i++) {
        codes[i] = FIRST_OWN_OPTION + i;
        for (size_t j = 0; j < COUNT_OF(short_forms); j++)
            if (strcmp(short_forms[j].flag, option_names[i].flag) == 0)
                options[count++] = (struct option){short_forms[j].also, required_argument, NULL,
                                                   codes[i] = short_forms[j].letter};
        options[count++] = (struct option){option_names[i].flag, required_argument, NULL, codes[i]};
    }
    for (size_t i = 0; guest && i < guest->count; i++)
        options[count++] = guest->options[i];
    for (int option; (option = next_option(argc, argv, "+o:k:s:c:", options)) != -1;) {
        if (guest && guest->take(guest->context, option))
            continue;
        for (int i = 0; i < OPTION_COUNT; i++) {
            if (option == codes[i])
                set_variable(&option_names[i], optarg, seen[i]);
            seen[i] |= option == codes[i];
        }
    }
    if (optind == argc)
        die("%s needs a program to run, as in `sectorlens %s -- ./app`", argv[0], argv[0]);
}

/* Before anything is written. */
static void require_program(const char *name) {
    const int cause = missing_program(name);
    if (!cause)
        return;
    say(format("cannot run %s: %s%s", name, strerror(cause),
               !strchr(name, '/') && access(name, X_OK) == 0 ? format("; did you mean ./%s?", name)
                                                             : ""));
    exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE);
}

enum counters_answer { COUNTERS_FINE, COUNTERS_DENIED, COUNTERS_REFUSED = EXIT_TROUBLE };

static enum counters_answer examine_counters(const struct options *options, bool may_fall_back) {
    struct error error;
    if (!cupti_load(&error))
        die("%s", error.text);
    if (*options->metrics) {
        struct chip chip;
        if (!probe_chip(&chip))
            chip = (struct chip){.name = CHIP_WITHOUT_GPU};
        if (!plan_new(&chip, MODE_LEAN, options->metrics, &error))
            die("%s", error.text);
    }
    const char *reason = may_fall_back && probe_devices(&error) ? probe_counters(0, &error) : NULL;
    return reason && strcmp(reason, "counters_denied") == 0 ? COUNTERS_DENIED : COUNTERS_FINE;
}

/* In a child, so that this process never holds the GPU or its counters. */
static enum counters_answer ask_counters(const struct options *options, bool may_fall_back) {
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        _exit((int)examine_counters(options, may_fall_back));
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? (enum counters_answer)WEXITSTATUS(status) : COUNTERS_FINE;
}

static void time_without_counters(struct options *options) {
    say("this GPU's counters cannot be used, so launches are timed in fast mode; `sectorlens "
        "doctor` says why");
    options->modes[0] = MODE_FAST;
}

static void check_instruments(struct options *options, bool for_advice) {
    struct error error;
    bool counts = false;
    for (size_t i = 0; i < options->mode_count; i++) {
        counts |= options->modes[i] != MODE_LANES;
        if (options->modes[i] == MODE_LANES && !sanitizer_load(&error))
            die("%s", error.text);
    }
    bool may_fall_back = !options->mode_given && !*options->metrics && !counters_surely_allowed();
    enum counters_answer answer = counts ? ask_counters(options, may_fall_back) : COUNTERS_FINE;
    if (answer == COUNTERS_REFUSED)
        exit(EXIT_TROUBLE);
    if (answer == COUNTERS_DENIED && for_advice) {
        time_without_counters(options);
    } else if (answer == COUNTERS_DENIED && sanitizer_load(&error)) {
        say("this GPU's counters are restricted to administrators, so recording in lanes mode; "
            "`sectorlens doctor` says how to unlock them");
        options->modes[0] = MODE_LANES;
        options->mode_count = 1;
    }
}

/* What the terminal sends has reached the program already. */
static void pass_on(int signal, siginfo_t *info, void *unused) {
    (void)unused;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT)
        interrupted = 1;
    if (program > 0 && (info->si_code != SI_KERNEL || signal == SIGHUP) && info->si_pid != program)
        kill(program, signal);
}

enum program_output { OUTPUT_KEPT, OUTPUT_AS_ERRORS, OUTPUT_DROPPED };

static void redirect(enum program_output output) {
    if (output == OUTPUT_AS_ERRORS)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    else if (output == OUTPUT_DROPPED)
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
}

static _Noreturn void become_program(char **argv, bool first, const struct sigaction *actions,
                                     const sigset_t *mask) {
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaction(passed_on[i], &actions[i], NULL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!first)
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    execvp(argv[0], argv);
    int cause = errno;
    say(format("cannot run %s: %s", argv[0], strerror(cause)));
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE);
}

/* Returns the status that wait gave. */
static int run(char **argv, bool first, enum program_output output) {
    struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigset_t all;
    sigset_t mask;
    int status = 0;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    for (size_t i = 0; first && i < COUNT_OF(passed_on); i++)
        sigaction(passed_on[i], &action, &original_actions[i]);
    program = fork();
    if (program < 0)
        die("cannot start a process: %s", strerror(errno));
    if (program == 0) {
        redirect(output);
        become_program(argv, first, original_actions, &mask);
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    waitpid(program, &status, 0);
    program = 0;
    return status;
}

struct progress {
    int64_t recording, launches, measured, failed;
    bool lacked_counters;
};

/* Opening the file also rolls back what a killed program left half written. */
static struct progress progress_of(const struct options *options) {
    struct progress progress = {.recording = NEWEST_RECORDING, .launches = UNKNOWN};
    struct error error;
    sqlite3 *database = database_open_for_reading(options->database, &error);
    sqlite3_stmt *row = database ? sql_prepare(database, statements_sql, "progress") : NULL;
    if (row)
        sql_bind(row, "t", options->recording);
    if (row && sqlite3_step(row) == SQLITE_ROW)
        progress =
            (struct progress){.recording = MAX(named_count(row, "recording"), NEWEST_RECORDING),
                              .launches = named_count(row, "launches"),
                              .measured = named_count(row, "measured"),
                              .failed = named_count(row, "failed"),
                              .lacked_counters = named_count(row, "without_counters") > 0};
    sqlite3_finalize(row);
    sqlite3_close(database);
    return progress;
}

static void say_closing_line(const struct progress *progress, const char *shown_path) {
    char command[PATH_MAX + 32] = "sectorlens report";
    const char *failed =
        progress->failed ? format(", %s rejected or faulted", count_text(progress->failed)) : "";
    if (strcmp(shown_path, DEFAULT_DATABASE) != 0)
        command_append(command, sizeof command, shown_path);
    say(format("recorded %s, %s measured%s; see `%s`", counted(progress->launches, "launch"),
               count_text(progress->measured), failed, command));
}

static bool names_many_files(const char *pattern) {
    return strstr(pattern, "%p") || strstr(pattern, "%q{") || strstr(pattern, "%h");
}

/* With %p or %q{VAR}, only the processes know their files. Returns whether there is just one. */
static bool prepare_database(struct options *options, char **argv) {
    static char command[16384];
    struct error error;
    const char *pattern = format("%s", getenv("SECTORLENS_DB"));
    bool single = !names_many_files(pattern);
    char *folder = format("%.*s", (int)(strrchr(pattern, '/') - pattern + 1), pattern);
    snprintf(options->recording, sizeof options->recording, "%s", getenv("SECTORLENS_RECORDING"));
    for (; *argv; argv++)
        command_append(command, sizeof command, *argv);
    if (single && (!expand_path(pattern, options->database, &error) ||
                   !writer_add_recording(options->database, options->recording, command, &error)))
        die("%s", error.text);
    if (!single && !strchr(folder, '%') && access(folder, W_OK) != 0)
        die("cannot write into %s: %s", folder, strerror(errno));
    return single;
}

static void plan_for_advice(struct options *options, const char *path) {
    if (names_many_files(path))
        die("advise reads one database; to give each process its own, use `sectorlens record` and "
            "`sectorlens merge --join`");
    if (!options->mode_given) {
        options->modes[0] = MODE_COUNTERS;
        options->modes[1] = MODE_LANES;
        options->mode_count = 2;
    }
    setenv("SECTORLENS_STACKS", "on", 0);
}

/* Advice needs only a few launches of each shape, but fast mode can afford them all. */
static void set_up_run(const struct options *options, enum mode mode, bool for_advice) {
    setenv("SECTORLENS_MODE", mode_names[mode], 1);
    setenv("SECTORLENS_METRICS", mode_takes_metrics(mode) ? options->metrics : "", 1);
    if (for_advice && options->count == INT64_MAX && options->per_shape == INT64_MAX)
        setenv("SECTORLENS_PER_SHAPE", mode == MODE_FAST ? "" : ADVICE_PER_SHAPE, 1);
}

static void announce_run(const struct options *options, size_t i) {
    say(format("run %zu of %zu: %s", i + 1, options->mode_count,
               options->modes[i] == MODE_LANES ? "tracing addresses" : "timing and counting"));
}

/* Advice follows the program's output, which it needs to show only once. */
static enum program_output output_of_run(const struct guest_options *guest, size_t i) {
    if (guest && i > 0)
        return OUTPUT_DROPPED;
    return guest && guest->needs_output(guest->context) ? OUTPUT_AS_ERRORS : OUTPUT_KEPT;
}

/* Returns the first status that is not 0. Where `advise` chose counters and got none, it begins
 * a new recording in fast mode. */
static int run_each_mode(struct options *options, char **argv, const struct guest_options *guest) {
    int status = 0;
    for (size_t i = 0, runs = 0; i < options->mode_count && !interrupted; runs++) {
        const bool may_fall_back = guest && !options->mode_given && !*options->metrics &&
                                   options->modes[i] == MODE_COUNTERS;
        set_up_run(options, options->modes[i], guest != NULL);
        if (guest && options->progress)
            announce_run(options, i);
        int result = run(argv, runs == 0, output_of_run(guest, runs));
        status = status ? status : result;
        if (guest && result && !progress_of(options).launches)
            break; /* it failed before its first launch, and would only do so again */
        if (!may_fall_back || !progress_of(options).lacked_counters) {
            i++;
            continue;
        }
        time_without_counters(options);
        unsetenv("SECTORLENS_RECORDING");
        options_share_with_children();
        prepare_database(options, argv);
    }
    return status;
}

/* `guest` is NULL for `record` itself. */
static struct recorded_program record_program(char **argv, const struct guest_options *guest) {
    const bool for_advice = guest != NULL;
    static struct options options;
    struct error error;
    char collector[PATH_MAX];
    signal(SIGCHLD, SIG_DFL);
    const char *given = getenv("SECTORLENS_DB");
    const char *path = format("%s", given && *given ? given : DEFAULT_DATABASE);
    unsetenv("SECTORLENS_DB"); /* it may name variables that only the program's launcher sets */
    if (!options_read(&options, &error) || !nvtx_filter_check(options.nvtx_include, &error) ||
        !find_collector(collector, &error))
        die("%s", error.text);
    require_program(argv[0]);
    if (for_advice)
        plan_for_advice(&options, path);
    check_instruments(&options, for_advice);
    setenv("SECTORLENS_DB", path, 1);
    options_share_with_children();
    bool single = prepare_database(&options, argv);
    setenv("CUDA_INJECTION64_PATH", collector, 1);
    setenv("NVTX_INJECTION64_PATH", collector, 1);
    setenv("CUPY_CACHE_SAVE_CUDA_SOURCE", "1", 0); /* or its kernels' text is gone for good */
    int status = run_each_mode(&options, argv, guest);
    struct recorded_program recorded = {.status = status};
    if (single) {
        const struct progress progress = progress_of(&options);
        if (options.progress && !for_advice && progress.launches != UNKNOWN)
            say_closing_line(&progress, path);
        recorded.database = strchr(path, '%') ? options.database : path;
        recorded.recording = progress.recording;
    }
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        if (original_actions[i].sa_handler != SIG_IGN)
            signal(passed_on[i], SIG_DFL);
    return recorded;
}

struct recorded_program record_for_advice(int argc, char **argv,
                                          const struct guest_options *guest) {
    read_flags(argc, argv, guest);
    return record_program(argv + optind, guest);
}

int verb_record(int argc, char **argv) {
    read_flags(argc, argv, NULL);
    return end_like(record_program(argv + optind, NULL).status);
}
