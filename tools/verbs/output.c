/* Where a verb's output goes. A file is written beside its target, and renamed over it once it is
 * whole, so a failure halfway leaves the old one. Where that cannot be done, as in a folder that
 * is not ours, the whole output is copied into it from a temporary file. */
#include <errno.h>
#include <signal.h>
#include <stdio_ext.h>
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

static void discard_and_end(int number) {
    discard_draft();
    signal(number, SIG_DFL);
    raise(number);
}

static void discard_at_any_end(void) {
    static const int signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    atexit(discard_draft);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (signal(signals[i], discard_and_end) == SIG_IGN)
            signal(signals[i], SIG_IGN);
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

/* As against a full disk, where copying would lose the old file. */
static bool is_refusal(int cause) {
    return cause == EACCES || cause == EPERM || cause == EROFS || cause == EBUSY;
}

static FILE *open_draft(const char *path, mode_t mode) {
    const char *real = realpath(path, NULL); /* so that a link stays one */
    target = real ? real : path;
    char *name = format("%.*s.sectorlens-XXXXXX", (int)(file_name(target) - target), target);
    int descriptor = mkstemp(name);
    if (descriptor < 0)
        return real && is_refusal(errno) ? tmpfile() : NULL;
    draft = name;
    discard_at_any_end();
    fchmod(descriptor, mode);
    return fdopen(descriptor, "w+");
}

static FILE *open_file(const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return open_draft(path, new_file_mode());
    if (stat(path, &status) != 0) /* a link to a file that is still to come */
        return fopen(path, "we");
    if (S_ISREG(status.st_mode) && is_database(path))
        die("%s is a database, and -o would overwrite it", path);
    /* Devices, pipes and names such as /dev/stdout cannot be replaced. */
    if (!S_ISREG(status.st_mode) || strncmp(path, "/dev/std", 8) == 0 || strstr(path, "/fd/"))
        return fopen(path, "we");
    return access(path, W_OK) == 0 ? open_draft(path, status.st_mode & 0777) : NULL;
}

FILE *open_output(const struct reading *reading) {
    FILE *out = stdout;
    if (reading->output && strcmp(reading->output, "-") != 0)
        out = open_file(reading->output);
    if (!out)
        die("cannot write %s: %s", reading->output, strerror(errno));
    __fsetlocking(out, FSETLOCKING_BYCALLER); /* only this thread prints */
    return out;
}

static bool copy_to_target(FILE *whole) {
    char block[BUFSIZ];
    FILE *file = fopen(target, "we");
    bool copied = file && fseek(whole, 0, SEEK_SET) == 0;
    while (copied && !feof(whole)) {
        const size_t size = fread(block, 1, sizeof block, whole);
        copied = !ferror(whole) && fwrite(block, 1, size, file) == size;
    }
    return file && fclose(file) == 0 && copied;
}

/* A file that is mounted by itself, as into a container, cannot be renamed over. */
static bool replace_target(FILE *whole) {
    if (!draft)
        return copy_to_target(whole);
    if (fsync(fileno(whole)) != 0 && errno != EINVAL)
        return false;
    if (rename(draft, target) != 0)
        return is_refusal(errno) && copy_to_target(whole);
    draft = NULL;
    return true;
}

void close_output(FILE *out) {
    if (fflush(out) != 0 || ferror(out) || (target && !replace_target(out)) ||
        (out != stdout && fclose(out) != 0))
        die("cannot write the output: %s", strerror(errno));
    target = NULL;
}

int end_like(int status) {
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* the program's core is the one to keep */
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
