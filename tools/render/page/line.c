/* A kernel's source lines: for each access a traced warp, and the warp after each of its fixes. */
#include "tools/wording/line.h"
#include "tools/analysis/figures.h"
#include "tools/analysis/samples.h"
#include "tools/analysis/time/gains.h"
#include "tools/analysis/wavefronts.h"
#include "tools/render/page/parts.h"
#include "tools/wording/access.h"
#include "tools/wording/names.h"
#include "tools/wording/numbers.h"

#define LINES_BYTES 400000
#define MOST_PARTS 4 /* of a line, beside those that a fix was found for */

/* Where a lane's first byte lies. Local memory interleaves the lanes' words. */
static uint64_t place_of(const struct site_row *site, const struct sample_row *sample,
                         unsigned lane) {
    const uint64_t address = sample->address[lane];
    return site->space == SPACE_LOCAL ? local_placement(address, lane) : address;
}

static uint64_t first_line_of(const struct site_row *site, const struct sample_row *sample) {
    uint64_t lowest = UINT64_MAX;
    EACH_LANE (lane, sample->active)
        lowest = MIN(lowest, place_of(site, sample, lane));
    return lowest - lowest % LINE_BYTES;
}

static void put_lane_values(struct json *json, const char *key, uint32_t active,
                            const int64_t values[WARP_SIZE]) {
    json_open(json, key, '[');
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        json_count(json, NULL, active >> lane & 1 ? values[lane] : UNKNOWN);
    json_close(json, ']');
}

static void put_request(struct json *json, const struct site_row *site,
                        const struct sample_row *sample) {
    const uint64_t start = first_line_of(site, sample);
    int64_t values[WARP_SIZE] = {0};
    json_text(json, "space", space_names[site->space]);
    json_count(json, "width", site->width);
    json_text(json, "cost", request_text(site, sample));
    json_text(json, "note", drawing_note(site, sample));
    EACH_LANE (lane, sample->active)
        values[lane] = (int64_t)(place_of(site, sample, lane) - start);
    put_lane_values(json, "offsets", sample->active, values);
    if (site->space != SPACE_SHARED)
        return;
    const struct wavefronts wavefronts = wavefronts_of(site, sample);
    EACH_LANE (lane, sample->active)
        values[lane] = wavefronts.of_lane[lane];
    put_lane_values(json, "wavefronts", sample->active, values);
}

static void put_traced_warp(struct json *json, const struct site *site) {
    const struct sample_row *sample = site->example ? telling_sample(site->example) : NULL;
    const struct site_row *row = site->row;
    if (!sample || !sample->active)
        return;
    json_open(json, "warp", '{');
    put_request(json, row, sample);
    if (row->space != SPACE_LOCAL)
        json_text(json, "base",
                  address_text(row->space, &sample->allocation, first_line_of(row, sample)));
    json_size(json, "threads", site->line->kernel->recorded->shape.block);
    json_size(json, "block", sample->block);
    json_count(json, "number", sample->warp);
    json_close(json, '}');
}

static void put_predicted_warp(struct json *json, const struct site *site, const struct fix *fix) {
    const struct prediction *prediction = fix_prediction_at(fix, site->access);
    const struct sample_row sample = fix_request_at(fix, site->access);
    struct site_row row = *site->row;
    row.width = prediction->width;
    row.instruction = prediction->instruction;
    if (!sample.active) {
        json_text(json, "no_warp", no_warp_text(&prediction->totals));
        return;
    }
    json_open(json, "warp", '{');
    put_request(json, &row, &sample);
    json_close(json, '}');
}

static void put_fixes(struct json *json, const struct site *site,
                      const struct worded_access *words) {
    json_open(json, "fixes", '[');
    for (size_t i = 0; i < words->fixes.count; i++) {
        const struct worded_fix *fix = &words->fixes.items[i];
        labelled_list advice = {0};
        labelled_list rows = {0};
        add_row(&advice, "Fix", fix->text);
        add_row(&advice, "Gain", fix->time);
        add_row(&rows, "Then", fix->prediction);
        add_row(&rows, "Assumes", fix->assumes);
        json_open(json, NULL, '{');
        json_text(json, "kind", fix->kind);
        put_labelled(json, "advice", &advice);
        put_labelled(json, "rows", &rows);
        put_predicted_warp(json, site, site->access->fixes.items[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_access(struct json *json, const struct line_part *part) {
    const struct site *site = part->site;
    const struct worded_access words = word_access(site, &part->totals);
    const char *launches = counted(measured_launches(site->line->kernel->traced), "launch");
    labelled_list rows = {0};
    add_row(&rows, "Rule", words.rule_text);
    add_row(&rows, "Traced", format("Over %s: %s", launches, part_summary(part)));
    add_row(&rows, "Traced", part_mixture(part));
    EACH_ITEM (note, words.notes)
        add_row(&rows, "Note", *note);
    add_row(&rows, "Check", line_check(site->line));
    json_open(json, NULL, '{');
    put_id(json, "id", (uint64_t)site->row->id);
    json_text(json, "kind", site_kind(site->row));
    json_text(json, "title", format("%s at offset 0x%x", site_kind(site->row), site->row->pc));
    json_text(json, "cause", words.cause_text);
    put_labelled(json, "rows", &rows);
    put_traced_warp(json, site);
    put_fixes(json, site, &words);
    json_close(json, '}');
}

static bool has_own_fix(const struct kernel *kernel, const struct line_part *part) {
    EACH_ITEM (gain, kernel->time->gains)
        if (gain->chosen && gain->fix && gain->fix->target == part->site->access)
            return true;
    return false;
}

static void put_line(struct json *json, const void *context, size_t index) {
    const struct kernel *kernel = context;
    const struct source_line *line = &kernel->lines.items[index];
    const line_parts parts = parts_of(line);
    int64_t lesser = 0;
    put_id(json, "id", (uint64_t)line->row->id);
    put_clipped(json, "place", line->row->file ? site_place(line->row) : NULL);
    put_clipped(json, "source", line->row->source);
    json_open(json, "accesses", '[');
    EACH_ITEM (part, parts) {
        const size_t place = (size_t)(part - parts.items);
        const bool is_telling = !place || (place < MOST_PARTS && excess_of(&part->totals) > 0);
        if (is_telling || has_own_fix(kernel, part))
            put_access(json, part);
        else
            lesser++;
    }
    json_close(json, ']');
    json_text(json, "lesser", lesser_accesses_text(lesser));
}

void put_lines(struct json *json, const struct kernel *kernel) {
    put_list(json, &(struct item_list){.key = "lines",
                                       .noun = "line's warp",
                                       .count = kernel->lines.count,
                                       .most_bytes = LINES_BYTES,
                                       .put = put_line,
                                       .context = kernel});
}
