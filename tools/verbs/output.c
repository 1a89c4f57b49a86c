/* Where a verb's output goes. A file is written beside its target, and renamed over it once it is
 * whole, so a failure halfway leaves the old one. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/verbs/verbs.h"

static char *draft;
static const char *target;

static void discard_draft(void) {
    if (draft)
        unlink(draft);
}

bool is_database(const char *path) {
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic] = "";
    FILE *file = fopen(path, "re");
    bool found =
        file && fread(start, sizeof start, 1, file) && memcmp(start, magic, sizeof magic) == 0;
    if (file)
        fclose(file);
    return found;
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_draft(const char *path, mode_t mode) {
    const char *real = realpath(path, NULL); /* so that a link stays one */
    target = real ? real : path;
    char *name = format("%.*s.sectorlens-XXXXXX", (int)(file_name(target) - target), target);
    int descriptor = mkstemp(name);
    if (descriptor < 0)
        return NULL;
    draft = name;
    atexit(discard_draft);
    fchmod(descriptor, mode);
    return fdopen(descriptor, "w");
}

static FILE *open_file(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return open_draft(path, new_file_mode());
    if (S_ISREG(status.st_mode) && is_database(path))
        die("%s is a database, and -o would overwrite it", path);
    /* Devices, pipes and names such as /dev/stdout cannot be replaced. */
    if (!S_ISREG(status.st_mode) || strncmp(path, "/dev/std", 8) == 0 || strstr(path, "/fd/"))
        return fopen(path, "we");
    return access(path, W_OK) == 0 ? open_draft(path, status.st_mode & 0777) : NULL;
}

FILE *open_output(const struct reading *reading) {
    if (!reading->output || strcmp(reading->output, "-") == 0)
        return stdout;
    FILE *file = open_file(reading->output);
    if (!file)
        die("cannot write %s: %s", reading->output, strerror(errno));
    return file;
}

void close_output(FILE *out) {
    if (fflush(out) != 0 || ferror(out) || (out != stdout && fclose(out) != 0) ||
        (draft && rename(draft, target) != 0))
        die("cannot write the output: %s", strerror(errno));
    draft = NULL;
}

int end_like(int status) {
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* the program's core is the one to keep */
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
