#include "tools/render/document.h"

#include <math.h>
#include <stdlib.h>

#include "tools/analysis/findings.h"
#include "tools/analysis/narrative.h"
#include "tools/analysis/ranking.h"
#include "tools/analysis/reading.h"
#include "tools/analysis/traces.h"

static const char *const agreement_names[] = {NULL, "agree", "disagree", "different_launches"};

static void identity_fields(struct fields *fields, const struct group *group) {
    static const char *const names[] = {"grid_x",  "grid_y",  "grid_z",
                                        "block_x", "block_y", "block_z"};
    field_text(fields, "kernel", group->name);
    field_count(fields, "kernel_id", group->kernel_id);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        field_count(fields, names[i],
                    group->is_graph ? UNKNOWN
                    : i < 3         ? (int64_t)group->shape.grid[i]
                                    : (int64_t)group->shape.block[i - 3]);
    field_text(fields, "nvtx_range", group->nvtx);
}

static void direction_fields(struct fields *fields, const struct group *group, enum op op) {
    const struct direction *direction = &directions[op];
    const char *beyond = op == OP_LOAD ? "read" : "write";
    field_real(fields, format("%s_requests_per_warp", direction->name),
               group_per_warp(group, group->shown, direction->requests));
    field_real(fields, format("%s_sectors_per_request", direction->name),
               group_sectors_per_request(group, op));
    field_real(fields, format("%s_sectors_per_warp", direction->name),
               group_per_warp(group, group->shown, direction->sectors));
    field_real(
        fields, format("l2_%s_sectors_per_request", beyond),
        group_level_per_request(group, op, tally_mean(group->counted, direction->l2_sectors)));
    field_real(fields, format("l2_%s_sectors_per_warp", beyond),
               group_per_warp(group, group->counted, direction->l2_sectors));
    field_real(
        fields, format("dram_%s_sectors_per_request", beyond),
        group_level_per_request(group, op, tally_mean(group->counted, direction->dram_sectors)));
    field_real(fields, format("dram_%s_sectors_per_warp", beyond),
               group_per_warp(group, group->counted, direction->dram_sectors));
}

static void kernel_fields(struct fields *fields, const struct group *group) {
    int64_t measured = group->shown->by_status[STATUS_MEASURED];
    identity_fields(fields, group);
    field_text(fields, "mode", mode_names[group->shown - group->modes]);
    field_count(fields, "launches", group->shown->launches);
    field_count(fields, "measured_launches", measured);
    field_count(fields, "counted_launches",
                group->counted ? group->counted->by_status[STATUS_MEASURED] : 0);
    field_count(fields, "warps",
                group->is_graph || !measured ? UNKNOWN : warps_in(&group->shape) * measured);
    field_text(fields, "requests_source", group->shown->requests_source);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (figure != ASYNC_REQUESTS)
            field_count(fields, figure_names[figure],
                        tally_sum(figure >= LOAD_REQUESTS && figure <= STORE_SECTORS
                                      ? group->shown
                                      : group->counted,
                                  figure));
    field_real(fields, "median_duration_ns", group_median_duration(group));
    field_count(fields, "inflated_durations", group->counted ? group->counted->inflated : UNKNOWN);
    direction_fields(fields, group, OP_LOAD);
    direction_fields(fields, group, OP_STORE);
    field_real(fields, "efficiency", group_efficiency(group, SPACE_GLOBAL));
    field_real(fields, "shared_efficiency", group_efficiency(group, SPACE_SHARED));
    field_text(fields, "agreement", agreement_names[group->agreement]);
}

void put_kernel(struct json *json, const struct group *group) {
    struct sentences story = group_narrative(group);
    struct sentences warnings = group_warnings(group);
    kernel_fields(&(struct fields){json}, group);
    json_text(json, "warp",
              group->is_graph || !volume(group->shape.block) ? NULL
                                                             : warp_text(group->shape.block));
    json_open(json, "metrics", '{');
    EACH_ITEM (metric, group->metrics)
        json_real(json, metric->name, metric->sum / (double)metric->launches);
    json_close(json, '}');
    json_sentences(json, "notes", &story);
    json_sentences(json, "warnings", &warnings);
}

static void put_fix(struct json *json, const struct site *site, const struct fix *fix) {
    bool shared = site->row->space == SPACE_SHARED;
    json_open(json, NULL, '{');
    json_text(json, "kind", fix->kind);
    json_text(json, "text", fix->text);
    json_text(json, "assumes", fix->assumes);
    json_text(json, "prediction", fix_prediction(site, fix));
    json_count(json, shared ? "predicted_wavefronts" : "predicted_sectors", fix->cost);
    if (!shared)
        json_count(json, "predicted_lines", fix->lines);
    json_flag(json, "scaled", !fix->exact);
    if (fix->block[0])
        json_size(json, "block", fix->block);
    json_close(json, '}');
}

static void put_sample(struct json *json, const struct site *site) {
    const struct sample_row *sample = site->example ? telling_sample(site->example) : NULL;
    if (!sample) {
        json_text(json, "sample", NULL);
        return;
    }
    uint64_t line = first_address(sample) / LINE_BYTES * LINE_BYTES;
    json_open(json, "sample", '{');
    json_size(json, "block", sample->block);
    json_count(json, "warp", sample->warp);
    json_text(json, "base", address_text(site->row->space, &sample->allocation, line));
    json_open(json, "offsets", '[');
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        if (sample->active >> lane & 1)
            json_integer(json, NULL, (int64_t)(sample->address[lane] - line));
        else
            json_text(json, NULL, NULL);
    }
    json_close(json, ']');
    json_close(json, '}');
}

void put_site(struct json *json, const struct site *site) {
    const struct site_row *row = site->row;
    const struct site_totals *totals = &site->totals;
    bool shared = row->space == SPACE_SHARED;
    identity_fields(&(struct fields){json}, site->group);
    json_count(json, "launch_id",
               site->group->traces.count ? site->group->traces.items[0]->first_launch : UNKNOWN);
    json_count(json, "launches",
               site->group->traced ? site->group->traced->by_status[STATUS_MEASURED] : UNKNOWN);
    json_text(json, "function", row->function);
    json_count(json, "pc", row->pc);
    json_text(json, "file", row->file);
    json_count(json, "line", row->file ? (int64_t)row->line : UNKNOWN);
    json_text(json, "source", row->source);
    json_text(json, "space", space_names[row->space]);
    json_text(json, "op", op_names[row->op]);
    json_text(json, "instruction", instruction_names[row->instruction]);
    json_count(json, "width", row->width);
    json_count(json, "requests", totals->requests);
    json_count(json, "active_lanes", totals->lanes);
    json_count(json, "bytes", totals->bytes);
    json_count(json, "sectors", shared ? UNKNOWN : totals->cost);
    json_count(json, "ideal_sectors", shared ? UNKNOWN : totals->ideal);
    json_count(json, "lines", shared ? UNKNOWN : totals->lines);
    json_count(json, "wavefronts", shared ? totals->cost : UNKNOWN);
    json_count(json, "ideal_wavefronts", shared ? totals->ideal : UNKNOWN);
    json_open(json, "histogram", '[');
    EACH_ITEM (class, site->classes) {
        json_open(json, NULL, '[');
        json_count(json, NULL, class->cost);
        json_count(json, NULL, class->ideal);
        json_count(json, NULL, class->requests);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_text(json, "summary", site_summary(site));
    json_text(json, "rule", site->rule);
    json_text(json, "cause", cause_names[site->verdict.cause]);
    json_text(json, "cause_text", site->verdict.text);
    json_open(json, "fixes", '[');
    EACH_ITEM (fix, site->advice.fixes)
        put_fix(json, site, fix);
    json_close(json, ']');
    json_sentences(json, "notes", &site->advice.notes);
    json_text(json, "check", site_check(site));
    put_sample(json, site);
}

void put_recording(struct json *json, const struct profile *profile) {
    findings found = find_trouble(profile);
    sqlite3_stmt *runs = statement_with(profile->database, "run_rows", profile->recording);
    json_count(json, "recording_id", profile->recording);
    json_text(json, "command", profile->command);
    rows_as_json(json, "runs", runs);
    sqlite3_finalize(runs);
    json_open(json, "findings", '[');
    EACH_ITEM (finding, found) {
        json_open(json, NULL, '{');
        json_text(json, "kind", finding->kind);
        json_text(json, "reason", finding->reason);
        json_count(json, "launch_id", finding->launch_id);
        json_count(json, "launches", finding->launches);
        json_text(json, "text", finding->text);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_kernels(struct json *json, const struct profile *profile) {
    json_open(json, "kernels", '[');
    EACH_ITEM (group, profile->groups) {
        json_open(json, NULL, '{');
        put_kernel(json, *group);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void write_report_json(FILE *out, const struct profile *profile, sqlite3_stmt *launches) {
    struct json json = {out, true};
    json_open(&json, NULL, '{');
    put_recording(&json, profile);
    put_kernels(&json, profile);
    if (launches)
        rows_as_json(&json, "launches", launches);
    json_close(&json, '}');
}

void write_report_csv(FILE *out, const struct profile *profile) {
    struct group nobody = {.shown = nobody.modes};
    struct fields fields = {.out = out, .heading = true};
    struct sentences metrics = requested_metrics(profile);
    for (size_t i = 0; i <= profile->groups.count; i++) {
        const struct group *group = i ? profile->groups.items[i - 1] : &nobody;
        kernel_fields(&fields, group);
        EACH_ITEM (name, metrics)
            field_real(&fields, *name, group_metric(group, *name));
        fields_end_line(&fields);
    }
}

void write_explanation_json(FILE *out, const struct profile *profile) {
    struct json json = {out, true};
    ranked_sites sites = rank_sites(profile);
    json_open(&json, NULL, '{');
    put_kernels(&json, profile);
    json_open(&json, "sites", '[');
    EACH_ITEM (site, sites) {
        explain_group(profile, (*site)->group);
        json_open(&json, NULL, '{');
        put_site(&json, *site);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    free(sites.items);
}
