/* A kernel's time and sectors, launch by launch. */
#include <math.h>

#include "tools/analysis/figures.h"
#include "tools/render/page/parts.h"
#include "tools/wording/numbers.h"

#define MOST_BARS 60
#define BAR_STEPS 1000

struct series {
    const char *title;
    int64_t (*value_of)(const struct launch_point *launch); /* UNKNOWN if it was not measured */
    const char *(*text_of)(double value);
    const struct launch_sums *sums;
};

static int64_t duration_of(const struct launch_point *launch) {
    return launch->duration;
}

static int64_t sectors_of(const struct launch_point *launch) {
    if (launch->load_sectors == UNKNOWN || launch->store_sectors == UNKNOWN)
        return UNKNOWN;
    return launch->load_sectors + launch->store_sectors;
}

static int64_t load_sectors_of(const struct launch_point *launch) {
    return launch->load_sectors;
}

/* Positions among a kernel's launches, from 0. */
struct stretch {
    size_t first, end;
};

/* From the first launch that was measured or faulted, to the last. Empty if none was. */
static struct stretch stretch_to_chart(const struct series *series) {
    const struct launch_sums *sums = series->sums;
    struct stretch stretch = {0};
    for (size_t i = 0; i < sums->points.count; i++) {
        if (series->value_of(&sums->points.items[i]) == UNKNOWN && i + 1 != sums->first_fault)
            continue;
        if (!stretch.end)
            stretch.first = i;
        stretch.end = i + 1;
    }
    return stretch;
}

static double mean_of(const struct series *series, size_t first, size_t end) {
    int64_t sum = 0;
    int64_t known = 0;
    for (size_t i = first; i < end; i++) {
        const int64_t value = series->value_of(&series->sums->points.items[i]);
        sum += MAX(value, 0);
        known += value != UNKNOWN;
    }
    return ratio(sum, known);
}

/* A round number that is at least `most`, and whose half is round too: 371 gives 400. */
static double axis_top(double most) {
    const double step = 2 * pow(10, floor(log10(fmax(most, 2) / 2)));
    return ceil(fmax(most, 2) / step) * step;
}

static void put_bars(struct json *json, const struct series *series, struct stretch stretch,
                     size_t bars) {
    const size_t count = stretch.end - stretch.first;
    double means[MOST_BARS];
    double most = NAN;
    for (size_t bar = 0; bar < bars; bar++) {
        means[bar] = mean_of(series, stretch.first + bar * count / bars,
                             stretch.first + (bar + 1) * count / bars);
        most = fmax(most, means[bar]);
    }
    const double top = axis_top(most);
    json_open(json, "ticks", '[');
    for (int half = 0; half <= 2 && !isnan(most); half++)
        json_text(json, NULL, half ? series->text_of(top * half / 2) : "0");
    json_close(json, ']');
    json_open(json, "thousandths", '[');
    for (size_t bar = 0; bar < bars; bar++)
        json_real(json, NULL, round(means[bar] / top * BAR_STEPS));
    json_close(json, ']');
}

static void put_chart(struct json *json, const struct series *series) {
    const struct launch_sums *sums = series->sums;
    if (!sums)
        return;
    const struct stretch stretch = stretch_to_chart(series);
    const size_t count = stretch.end - stretch.first;
    const size_t bars = MIN(count, MOST_BARS);
    if (count < 2)
        return;
    json_open(json, NULL, '{');
    json_text(json, "title", series->title);
    json_text(json, "caption", chart_caption(sums, count, bars));
    json_text(json, "first", count_text((int64_t)stretch.first + 1));
    json_text(json, "last", count_text((int64_t)stretch.end));
    put_bars(json, series, stretch, bars);
    if (sums->first_fault) {
        const size_t before = sums->first_fault - 1 - stretch.first;
        json_real(json, "fault_at", ((double)before + 0.5) / (double)count);
        json_text(json, "fault",
                  format("its launch %s faulted", count_text((int64_t)sums->first_fault)));
    }
    json_close(json, '}');
}

void put_charts(struct json *json, const struct kernel *kernel) {
    json_open(json, "charts", '[');
    put_chart(json, &(struct series){.title = "Time a launch",
                                     .value_of = duration_of,
                                     .text_of = duration_text,
                                     .sums = kernel->timed});
    put_chart(json, &(struct series){.title = "L1 sectors a launch",
                                     .value_of = sectors_of,
                                     .text_of = ratio_text,
                                     .sums = kernel->shown});
    if (figure_sum(kernel->shown, STORE_SECTORS) == UNKNOWN)
        put_chart(json, &(struct series){.title = "L1 load sectors a launch",
                                         .value_of = load_sectors_of,
                                         .text_of = ratio_text,
                                         .sums = kernel->counted});
    json_close(json, ']');
}
