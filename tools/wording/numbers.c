#include "tools/wording/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *count_text(int64_t count) {
    if (count < 0)
        return "-";
    if (count < 1000)
        return format("%" PRId64, count);
    return format("%s,%03" PRId64, count_text(count / 1000), count % 1000);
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
    if (fraction > 0.99 && fraction < 1)
        return format("%.1f%%", floor(fraction * 1000) / 10);
    return format("%.0f%%", fraction * 100);
}

/* Each unit is a thousand of the one before. */
static const char *in_units(double value, const char *const *units, size_t count) {
    size_t unit = 0;
    while (unit + 1 < count && value >= 999.5) {
        value /= 1000;
        unit++;
    }
    return isnan(value) ? "-" : format("%s%s", ratio_text(value), units[unit]);
}

const char *duration_text(double nanoseconds) {
    static const char *const units[] = {" ns", " µs", " ms", " s"};
    return in_units(nanoseconds, units, COUNT_OF(units));
}

const char *memory_size_text(double bytes) {
    static const char *const units[] = {" B", " kB", " MB", " GB", " TB"};
    return in_units(bytes, units, COUNT_OF(units));
}

const char *brief_number(double value) {
    static const char *const units[] = {"", "k", "M", "G", "T"};
    return in_units(value, units, COUNT_OF(units));
}

/* "0x16" would read as hexadecimal. */
const char *size_text(const uint32_t size[3]) {
    const char *by = size[0] ? "x" : " by ";
    if (size[2] != 1)
        return format("%u%s%u%s%u", size[0], by, size[1], by, size[2]);
    return size[1] != 1 ? format("%u%s%u", size[0], by, size[1]) : format("%u", size[0]);
}

/* The noun agrees with the number as it is printed. */
static const char *with_noun(const char *number, const char *noun) {
    char last = noun[strlen(noun) - 1];
    if (strcmp(number, "1") == 0)
        return format("1 %s", noun);
    return format("%s %s%s", number, noun, last == 'h' || last == 's' ? "es" : "s");
}

const char *counted(int64_t count, const char *noun) {
    return with_noun(count_text(count), noun);
}

const char *amount_text(double value, const char *noun) {
    return with_noun(ratio_text(value), noun);
}

const char *joined(const struct sentences *parts, const char *between, const char *last) {
    const char *text = parts->count ? parts->items[0] : "";
    for (size_t i = 1; i < parts->count; i++)
        text = format("%s%s%s", text, i + 1 == parts->count ? last : between, parts->items[i]);
    return text;
}
