#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/vendor/cupti_library.h"
#include "collector/vendor/driver.h"
#include "collector/vendor/sanitizer_library.h"
#include "tools/load/sql.h"
#include "tools/probe.h"
#include "tools/render/text.h"
#include "tools/verbs/verbs.h"

#define TRIAL_SECONDS 60
#define INDENT 9
#define OLDEST_CAPABILITY 75

struct tools {
    char collector[PATH_MAX]; /* empty if it is missing */
    bool has_cupti, has_sanitizer;
};

static int problems;

/* `commands` has one on each line; they are not wrapped, so that they can be pasted. */
static bool state(bool good, const char *text, const char *commands) {
    problems += !good;
    text_paragraph(stdout, good ? "ok" : "PROBLEM", INDENT, text);
    for (struct slice line; !good && next_item(&commands, "\n", &line);)
        printf("%*s%.*s\n", INDENT + 2, "", (int)line.length, line.text);
    return good;
}

static void check_rivals(void) {
    static const struct {
        const char *process, *what, *commands;
    } rivals[] = {
        {"nv-hostengine", "DCGM, which may hold the counters", "dcgmi profile --pause"},
        {"dcgm-exporter", "DCGM's exporter, which may hold the counters", "dcgmi profile --pause"},
        {"ncu", "Nsight Compute", "pkill -x ncu    # or wait for it"},
        {"nsys", "Nsight Systems", "pkill -x nsys    # or wait for it"},
        {"nvidia-cuda-mps", "MPS, under which counters are unsupported",
         "echo quit | nvidia-cuda-mps-control"},
    };
    const char *injected = getenv("CUDA_INJECTION64_PATH");
    int before = problems;
    glob_t processes;
    if (injected && *injected && !strstr(injected, "libsectorlens"))
        state(false, format("Another tool is injected into CUDA programs: %s", injected),
              "unset CUDA_INJECTION64_PATH");
    glob("/proc/[0-9]*/comm", 0, NULL, &processes);
    for (size_t i = 0; i < processes.gl_pathc; i++) {
        char name[32] = "";
        FILE *file = fopen(processes.gl_pathv[i], "re");
        bool named = file && fgets(name, sizeof name, file);
        for (size_t j = 0; named && j < COUNT_OF(rivals); j++)
            if (slice_is(trimmed(name, strlen(name)), rivals[j].process))
                state(false, format("%s is running: %s.", rivals[j].process, rivals[j].what),
                      rivals[j].commands);
        if (file)
            fclose(file);
    }
    globfree(&processes);
    if (problems == before)
        state(true, "No competing profiler is running.", NULL);
}

/* In a child: records `doctor --launch DEVICE`, with none of the user's own options. */
static _Noreturn void become_trial(const struct tools *tools, int device, enum mode mode,
                                   const char *path) {
    for (size_t i = 0; i < OPTION_COUNT; i++)
        unsetenv(option_names[i].variable);
    setenv("SECTORLENS_MODE", mode_names[mode], 1);
    setenv("SECTORLENS_DB", path, 1);
    setenv("CUDA_INJECTION64_PATH", tools->collector, 1);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO); /* the recording has it too */
    alarm(TRIAL_SECONDS);
    execl("/proc/self/exe", "sectorlens", "doctor", "--launch", format("%d", device), NULL);
    _exit(EXIT_TROUBLE);
}

/* `reason` and `cause` are NULL if the kernel was measured, and rightly. */
struct trial {
    const char *reason, *cause;
};

static struct trial read_trial(const char *path) {
    struct trial trial = {.cause = "the collector did not see the kernel"};
    sqlite3 *database = open_database(path);
    EACH_ROW (rows, database, "trial", TRIAL_SECTORS)
        trial = (struct trial){named_text(rows, "reason"), named_text(rows, "cause")};
    sqlite3_close(database);
    return trial;
}

/* Really measures one small kernel, as `record` would. */
static struct trial try_mode(const struct tools *tools, int device, enum mode mode) {
    char folder[] = "/tmp/sectorlens-XXXXXX";
    int status = 0;
    if (!mkdtemp(folder))
        die("cannot make a folder in /tmp: %s", strerror(errno));
    const char *path = format("%s/trial.db", folder);
    pid_t child = fork();
    if (child == 0)
        become_trial(tools, device, mode, path);
    waitpid(child, &status, 0);
    struct trial trial = {.cause = "the collector did not start"};
    if (WIFSIGNALED(status))
        trial.cause = format("the attempt was ended by a signal (%s)", strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        trial.cause = format(
            "the kernel did not run; `sectorlens doctor --launch %d` tries it alone", device);
    else if (access(path, F_OK) == 0)
        trial = read_trial(path);
    unlink(path);
    unlink(format("%s-journal", path));
    rmdir(folder);
    return trial;
}

static void check_lanes(const struct tools *tools, int device) {
    const char *cause = try_mode(tools, device, MODE_LANES).cause;
    state(!cause,
          cause ? format("A small kernel could not be traced on GPU %d: %s.", device, cause)
                : format("GPU %d's kernels can be patched: a small one was traced.", device),
          "sectorlens record --mode counters -- ./app    # needs no patching");
}

static void check_counters(const struct tools *tools, int device) {
    struct trial trial = try_mode(tools, device, MODE_COUNTERS);
    const char *reason = trial.reason;
    const char *text =
        trial.cause
            ? format("A small kernel could not be counted on GPU %d: %s.", device, trial.cause)
            : format("GPU %d's counters can be read: a small kernel was counted.", device);
    const char *commands =
        "sectorlens record --mode fast,lanes -- ./app    # times and traces without counters";
    if (reason && strcmp(reason, "counters_denied") == 0) {
        text = format("GPU %d's counters are restricted to administrators. Any one of these helps:",
                      device);
        commands = format("echo 'options nvidia NVreg_RestrictProfilingToAdminUsers=0' | sudo tee "
                          "/etc/modprobe.d/nvidia-profiling.conf    # then reboot\n"
                          "sudo -E sectorlens record -- ./app\ndocker run --cap-add SYS_ADMIN ...  "
                          "  # in a container\n%s",
                          commands);
    } else if (reason && strcmp(reason, "counters_busy") == 0) {
        commands = format("dcgmi profile --pause\n%s", commands);
    }
    state(!trial.cause, text, commands);
}

static void check_device(const struct tools *tools, int device) {
    char name[96] = "";
    int major = driver_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = driver_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    bool recent = major * 10 + minor >= OLDEST_CAPABILITY;
    driver.cuDeviceGetName(name, sizeof name - 1, device);
    if (!state(recent,
               format("GPU %d is %s, compute capability %d.%d%s.", device, name, major, minor,
                      recent ? "" : "; Turing (7.5) or later is needed"),
               "CUDA_VISIBLE_DEVICES=N sectorlens ...    # to choose another") ||
        !*tools->collector)
        return;
    if (tools->has_cupti)
        check_counters(tools, device);
    if (tools->has_sanitizer)
        check_lanes(tools, device);
}

static void find_tools(struct tools *tools) {
    struct error error;
    bool found = find_collector(tools->collector, &error);
    if (!state(found, found ? format("The collector is %s.", tools->collector) : error.text,
               "make install PREFIX=DIR"))
        *tools->collector = '\0';
    found = tools->has_cupti = cupti_load(&error);
    state(found,
          found ? format("CUPTI is %s, API version %u.", cupti.path, cupti.version) : error.text,
          "pip install nvidia-cuda-cupti");
    found = tools->has_sanitizer = sanitizer_load(&error);
    state(found,
          found ? format("The Sanitizer API, for lanes mode, is %s.", sanitizer_path) : error.text,
          "conda install -c conda-forge cuda-sanitizer-api");
}

static int launch_only(const char *given) {
    struct error error;
    int64_t device;
    if (!parse_integer(trimmed(given, strlen(given)), &device) || device < 0 || device > INT_MAX)
        die("--launch takes a GPU's number, not '%s'", given);
    if (!probe_launch((int)device, &error))
        die("%s", error.text);
    return 0;
}

int verb_doctor(int argc, char **argv) {
    static const struct option options[] = {{"launch", required_argument, NULL, FIRST_OWN_OPTION},
                                            HELP_OPTION};
    struct tools tools;
    struct error error;
    const char *launch = NULL;
    while (next_option(argc, argv, "", options) != -1)
        launch = optarg;
    if (optind < argc)
        die("doctor takes no arguments");
    if (launch)
        return launch_only(launch);
    check_rivals();
    find_tools(&tools);
    int devices = probe_devices(&error);
    int version = driver_version();
    state(devices,
          devices ? format("The driver supports CUDA %d.%d.", version / 1000, version % 1000 / 10)
                  : format("No GPU can be used: %s.", error.text),
          "nvidia-smi    # should list one; if it is missing, install NVIDIA's driver\ndocker run "
          "--gpus all ...    # in a container\nunset CUDA_VISIBLE_DEVICES");
    for (int device = 0; device < devices; device++)
        check_device(&tools, device);
    return problems ? 1 : 0;
}
