/* The report as one HTML file. Its data goes in as JSON, and the script only ever sets text. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/render/document.h"

extern const char page_html[], page_css[], page_js[];

#define DATA_BYTES 4000000 /* the least important kernels are left out past this */
#define SITES_PER_KERNEL 12
#define CHART_POINTS 60

/* Each point is the mean of a stretch of launches. */
static void put_series(struct json *json, const char *key, const struct launch_sums *sums,
                       bool durations) {
    size_t count = sums ? sums->points.count : 0;
    size_t points = MIN(count, CHART_POINTS);
    json_open(json, key, '[');
    for (size_t point = 0; point < points; point++) {
        int64_t sum = 0;
        int64_t known = 0;
        for (size_t i = point * count / points; i < (point + 1) * count / points; i++) {
            const struct launch_point *launch = &sums->points.items[i];
            int64_t value =
                durations ? launch->duration : launch->load_sectors + launch->store_sectors;
            sum += MAX(value, 0);
            known += value >= 0;
        }
        json_real(json, NULL, round(ratio(sum, known)));
    }
    json_close(json, ']');
}

static void put_page_kernel(struct json *json, const struct kernel *kernel) {
    size_t shown = 0;
    json_open(json, NULL, '{');
    put_kernel(json, kernel);
    put_series(json, "sector_series", kernel->shown, false);
    put_series(json, "duration_series", kernel->counted, true);
    json_count(json, "site_count", (int64_t)kernel->sites.count);
    json_open(json, "sites", '[');
    EACH_ITEM (line, kernel->lines) {
        for (size_t i = 0; i < line->site_count && shown < SITES_PER_KERNEL; i++, shown++) {
            json_open(json, NULL, '{');
            put_site(json, &line->sites[i]);
            json_close(json, '}');
        }
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_data(FILE *out, const struct profile *profile) {
    char *data;
    size_t size;
    size_t shown = 0;
    struct json json = {.out = open_memstream(&data, &size)};
    if (!json.out)
        die("out of memory");
    json_open(&json, NULL, '{');
    put_recording(&json, profile);
    json_open(&json, "kernels", '[');
    while (shown < MIN(profile->kernels.count, PAGE_KERNELS) && ftell(json.out) < DATA_BYTES)
        put_page_kernel(&json, profile->kernels.items[shown++]);
    json_close(&json, ']');
    json_count(&json, "omitted", (int64_t)(profile->kernels.count - shown));
    json_close(&json, '}');
    fclose(json.out);
    fwrite(data, 1, size, out);
    free(data);
}

/* Writes the template up to `mark`, and returns what follows the mark. */
static const char *put_until(FILE *out, const char *template, const char *mark) {
    const char *found = strstr(template, mark);
    fwrite(template, 1, (size_t)(found - template), out);
    return found + strlen(mark);
}

void write_page(FILE *out, const struct profile *profile) {
    const char *rest = put_until(out, page_html, "/*STYLE*/");
    fputs(page_css, out);
    rest = put_until(out, rest, "/*DATA*/");
    put_data(out, profile);
    rest = put_until(out, rest, "/*SCRIPT*/");
    fputs(page_js, out);
    fputs(rest, out);
}
