#include "collector/origins/addr2line.h"

#include <inttypes.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PARENT_STACK_BYTES (256 << 10)

/* The C library's clone itself. The thread sanitizer would take `clone` for a fork. */
int plain_clone(int (*run)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");

struct job {
    const char *object;
    posix_spawn_file_actions_t files;
    bool started;
};

/* The empty environment keeps the collector, and any debuginfod server, out of it. */
static int spawn_and_wait(void *data) {
    struct job *job = data;
    char *arguments[] = {"addr2line", "--addresses",       "--functions", "--inlines",
                         "--exe",     (char *)job->object, NULL};
    char *environment[] = {NULL};
    pid_t child;
    job->started = !posix_spawnp(&child, arguments[0], &job->files, NULL, arguments, environment);
    if (job->started)
        waitpid(child, NULL, 0);
    return 0;
}

/* A child of the program's would send it SIGCHLD and turn up in its wait(). A clone with no exit
 * signal does neither as long as it does not exec, so one stands between them as the parent. It
 * runs in this thread's place, which rests until it ends. */
static bool run(const char *object, int input, int output) {
    struct job job = {.object = object};
    char *stack = malloc(PARENT_STACK_BYTES);
    posix_spawn_file_actions_init(&job.files);
    posix_spawn_file_actions_adddup2(&job.files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&job.files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&job.files, STDERR_FILENO);
    int parent = stack ? plain_clone(spawn_and_wait, stack + PARENT_STACK_BYTES,
                                     CLONE_VM | CLONE_VFORK | CLONE_FILES, &job)
                       : -1;
    if (parent > 0)
        waitpid(parent, NULL, (int)__WCLONE);
    posix_spawn_file_actions_destroy(&job.files);
    free(stack);
    return job.started;
}

/* `place` is "FILE:LINE", perhaps with " (discriminator 2)". What is unknown is "??" or "?". */
static struct code_line parse(char *function, char *place) {
    function[strcspn(function, "\n")] = '\0';
    char *colon = strrchr(place, ':');
    uint32_t line = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
    if (colon)
        *colon = '\0';
    return (struct code_line){.function = strcmp(function, "??") != 0 ? function : NULL,
                              .file = line ? place : NULL,
                              .line = line};
}

static FILE *memory_file(void) {
    return fdopen(memfd_create("sectorlens", MFD_CLOEXEC), "w+");
}

/* Each address is repeated, and then come two lines for each function. */
bool addr2line(const char *object, const uintptr_t *offsets, size_t count,
               void (*take)(void *context, size_t position, const struct code_line *line),
               void *context) {
    FILE *input = memory_file();
    FILE *output = memory_file();
    for (size_t i = 0; input && i < count; i++)
        dprintf(fileno(input), "%#" PRIxPTR "\n", offsets[i]);
    bool ran = input && output && lseek(fileno(input), 0, SEEK_SET) == 0 &&
               run(object, fileno(input), fileno(output)) && fseek(output, 0, SEEK_SET) == 0;

    char *function = NULL;
    char *place = NULL;
    size_t capacities[2] = {0};
    for (size_t addresses = 0; ran && getline(&function, &capacities[0], output) > 0;) {
        if (starts_with(function, "0x")) {
            addresses++;
        } else if (getline(&place, &capacities[1], output) > 0 && addresses && addresses <= count) {
            struct code_line line = parse(function, place);
            take(context, addresses - 1, &line);
        }
    }
    free(function);
    free(place);
    if (input)
        fclose(input);
    if (output)
        fclose(output);
    return ran;
}
