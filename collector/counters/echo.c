#include "collector/counters/echo.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

/* The driver prints through `stdout`, so `tap` stands in for it while any thread holds. The tap is
 * never closed, because another thread may have just read the variable. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *tap;
static _Atomic(FILE *) real;
static unsigned holders;
static FILE *newest_held; /* NULL once its thread has let go */
static _Thread_local struct {
    FILE *stream;
    char *text;
    size_t size;
} held;

static bool is_drivers_thread(void) {
    char name[17] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "cuda-EvtHandlr") == 0 || starts_with(name, "cuda000");
}

/* As a rule the launching thread prints a pass's output, but the driver has threads too. */
static ssize_t divert(void *unused, const char *bytes, size_t size) {
    (void)unused;
    if (held.stream)
        return (ssize_t)fwrite(bytes, 1, size, held.stream);
    pthread_mutex_lock(&lock);
    bool is_held = newest_held && is_drivers_thread();
    size_t written = is_held ? fwrite(bytes, 1, size, newest_held) : 0;
    pthread_mutex_unlock(&lock);
    return (ssize_t)(is_held ? written : fwrite(bytes, 1, size, real));
}

void echo_hold(void) {
    pthread_mutex_lock(&lock);
    if (!tap && (tap = fopencookie(NULL, "w", (cookie_io_functions_t){.write = divert})))
        setvbuf(tap, NULL, _IONBF, 0);
    held.stream = tap ? open_memstream(&held.text, &held.size) : NULL;
    newest_held = held.stream;
    if (held.stream && !holders++ && stdout != tap) {
        real = stdout;
        tap->_fileno = fileno(stdout); /* for a thread that asks in the meantime */
        stdout = tap;
    }
    pthread_mutex_unlock(&lock);
}

void echo_release(size_t passes) {
    if (!held.stream)
        return;
    pthread_mutex_lock(&lock);
    if (newest_held == held.stream)
        newest_held = NULL;
    if (!--holders && stdout == tap)
        stdout = real;
    pthread_mutex_unlock(&lock);
    fclose(held.stream);
    held.stream = NULL;
    if (held.size) {
        fwrite(held.text, 1, echo_reduce(held.text, held.size, passes), real);
        fflush(real); /* as the driver does */
    }
    free(held.text);
}

/* Threads print in any order, so runs are compared by which bytes they hold. `sums` are running
 * totals of the bytes' hashes. Returns the length of the longest run that repeats, or 0. */
static size_t repeated_length(const uint64_t *sums, size_t size, size_t passes) {
    for (size_t length = size / passes; length; length--) {
        size_t pass = 1;
        while (pass < passes &&
               sums[(pass + 1) * length] - sums[pass * length] == sums[length] - sums[0])
            pass++;
        if (pass == passes)
            return length;
    }
    return 0;
}

/* For runs that differ, as those do that print the clock: the length of the last share of lines. */
static size_t last_share(const char *text, size_t size, size_t passes) {
    size_t lines = 0;
    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n';
    size_t start = 0;
    for (size_t skip = lines % passes ? 0 : lines - lines / passes; skip; start++)
        skip -= text[start] == '\n';
    return size - start;
}

size_t echo_reduce(char *text, size_t size, size_t passes) {
    uint64_t *sums = passes > 1 ? calloc(size + 1, sizeof *sums) : NULL;
    if (!sums)
        return size;
    for (size_t i = 0; i < size; i++)
        sums[i + 1] = sums[i] + hash_bytes(0, text + i, 1);
    size_t kept = 0;
    for (size_t at = 0; at < size;) {
        size_t length = repeated_length(sums + at, size - at, passes);
        size_t end = at + length * passes;
        if (!length || (end < size && text[at + length - 1] != '\n')) { /* such as indentation */
            length = last_share(text + at, size - at, passes);
            end = size;
        }
        memmove(text + kept, text + end - length, length);
        kept += length;
        at = end;
    }
    free(sums);
    return kept;
}
