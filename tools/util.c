#include "tools/util.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/render/text.h"

void die(const char *format, ...) {
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    flockfile(stderr); /* for good, so that only one thread gives its cause */
    fputs("sectorlens: ", stderr);
    text_put(stderr, line);
    fputc('\n', stderr);
    exit(EXIT_TROUBLE);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(MAX(count, 1), size);
    if (!memory)
        die("out of memory");
    return memory;
}

void *list_append(void *items, size_t *count, size_t *capacity, size_t size) {
    char *elements;
    if (!reserve(items, capacity, *count, size))
        die("out of memory");
    memcpy(&elements, items, sizeof elements);
    return memset(elements + (*count)++ * size, 0, size);
}

char *format(const char *pattern, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    if (length < 0)
        die("out of memory");
    return text;
}

double ratio(int64_t dividend, int64_t divisor) {
    return dividend == UNKNOWN || divisor <= 0 ? NAN : (double)dividend / (double)divisor;
}

const char *count_text(int64_t count) {
    if (count < 0)
        return "-";
    return count < 1000 ? format("%" PRId64, count)
                        : format("%s,%03" PRId64, count_text(count / 1000), count % 1000);
}

const char *ratio_text(double value) {
    if (isnan(value))
        return "-";
    if (value > 0 && value < 0.005)
        return "<0.01";
    return value >= 99.95 ? count_text(llround(value)) : format("%.3g", round(value * 100) / 100);
}

/* 100% is kept for exactly all. */
const char *percent_text(double fraction) {
    if (isnan(fraction))
        return "-";
    if (fraction > 0 && fraction <= 0.005)
        return "<1%";
    return fraction < 1 && fraction > 0.99 ? format("%.1f%%", floor(fraction * 1000) / 10)
                                           : format("%.0f%%", fraction * 100);
}

const char *duration_text(double nanoseconds) {
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && nanoseconds >= 999.5) {
        nanoseconds /= 1000;
        unit++;
    }
    return isnan(nanoseconds) ? "-" : format("%s %s", ratio_text(nanoseconds), units[unit]);
}

const char *size_text(const uint32_t size[3]) {
    if (size[2] != 1)
        return format("%ux%ux%u", size[0], size[1], size[2]);
    return size[1] != 1 ? format("%ux%u", size[0], size[1]) : format("%u", size[0]);
}

const char *counted(int64_t count, const char *noun) {
    char last = noun[strlen(noun) - 1];
    return format("%s %s%s", count_text(count), noun,
                  count == 1                   ? ""
                  : last == 'h' || last == 's' ? "es"
                                               : "s");
}

const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
