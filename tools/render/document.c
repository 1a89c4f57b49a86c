#include "tools/render/document.h"

#include <math.h>
#include <stdlib.h>

#include "tools/analysis/figures.h"
#include "tools/analysis/samples.h"
#include "tools/analysis/totals.h"
#include "tools/render/advice.h"
#include "tools/wording/access.h"
#include "tools/wording/findings.h"
#include "tools/wording/kernel.h"
#include "tools/wording/line.h"

static const char *const agreement_names[] = {NULL, "agree", "disagree", "different_launches"};

/* The figures that every kernel's fields have held, in their order. CSV readers count on it. */
static const enum figure summed_figures[] = {
    DURATION_NS,      LOAD_REQUESTS,     LOAD_SECTORS,      STORE_REQUESTS,
    STORE_SECTORS,    L2_READ_SECTORS,   L2_WRITE_SECTORS,  L2_WRITE_SECTORS_TOTAL,
    L2_READ_REQUESTS, L2_WRITE_REQUESTS, DRAM_READ_SECTORS, DRAM_WRITE_SECTORS};

static void size_fields(struct fields *fields, const char *name, const uint32_t size[3],
                        bool known) {
    for (int axis = 0; axis < 3; axis++)
        field_count(fields, format("%s_%c", name, "xyz"[axis]),
                    known ? (int64_t)size[axis] : UNKNOWN);
}

static void identity_fields(struct fields *fields, const struct kernel *kernel) {
    field_text(fields, "kernel", kernel->recorded->name);
    field_count(fields, "kernel_id", kernel->recorded->kernel_id);
    size_fields(fields, "grid", kernel->recorded->shape.grid, !kernel->recorded->is_graph);
    size_fields(fields, "block", kernel->recorded->shape.block, !kernel->recorded->is_graph);
    field_text(fields, "nvtx_range", kernel->recorded->nvtx);
}

static void direction_fields(struct fields *fields, const struct kernel *kernel, enum op op) {
    const struct direction *direction = &directions[op];
    const char *beyond = op == OP_LOAD ? "read" : "write";
    field_real(fields, format("%s_requests_per_warp", op_names[op]),
               figure_per_warp(kernel, kernel->shown, direction->requests));
    field_real(fields, format("%s_sectors_per_request", op_names[op]),
               kernel_sectors_per_request(kernel, op));
    field_real(fields, format("%s_sectors_per_warp", op_names[op]),
               figure_per_warp(kernel, kernel->shown, direction->sectors));
    field_real(fields, format("l2_%s_sectors_per_request", beyond),
               level_per_request(kernel, op, figure_mean(kernel->counted, direction->l2_sectors)));
    field_real(fields, format("l2_%s_sectors_per_warp", beyond),
               figure_per_warp(kernel, kernel->counted, direction->l2_sectors));
    field_real(
        fields, format("dram_%s_sectors_per_request", beyond),
        level_per_request(kernel, op, figure_mean(kernel->counted, direction->dram_sectors)));
    field_real(fields, format("dram_%s_sectors_per_warp", beyond),
               figure_per_warp(kernel, kernel->counted, direction->dram_sectors));
}

static const struct launch_sums *source_of(const struct kernel *kernel, enum figure figure) {
    if (figure == DURATION_NS)
        return kernel->timed;
    return figure >= LOAD_REQUESTS && figure <= STORE_SECTORS ? kernel->shown : kernel->counted;
}

static void kernel_fields(struct fields *fields, const struct kernel *kernel) {
    int64_t measured = kernel->shown->by_status[STATUS_MEASURED];
    identity_fields(fields, kernel);
    field_text(fields, "mode", mode_names[mode_of(kernel, kernel->shown)]);
    field_count(fields, "launches", kernel->shown->launches);
    field_count(fields, "measured_launches", measured);
    field_count(fields, "counted_launches", counted_launches(kernel->counted));
    field_count(fields, "warps",
                kernel->recorded->is_graph || !measured
                    ? UNKNOWN
                    : warps_in(&kernel->recorded->shape) * measured);
    field_text(fields, "requests_source", kernel->shown->requests_source);
    for (size_t i = 0; i < COUNT_OF(summed_figures); i++) {
        enum figure figure = summed_figures[i];
        field_count(fields, figure_names[figure], figure_sum(source_of(kernel, figure), figure));
    }
    field_real(fields, "median_duration_ns", kernel->durations.median);
    field_count(fields, "inflated_durations", kernel->timed ? kernel->timed->inflated : UNKNOWN);
    direction_fields(fields, kernel, OP_LOAD);
    direction_fields(fields, kernel, OP_STORE);
    field_real(fields, "efficiency", space_efficiency(kernel, SPACE_GLOBAL));
    field_real(fields, "shared_efficiency", space_efficiency(kernel, SPACE_SHARED));
    field_text(fields, "agreement", agreement_names[kernel->agreement]);
}

/* In CSV these follow the requested metrics, so that no older column moves. */
static void later_fields(struct fields *fields, const struct kernel *kernel) {
    for (enum space space = SPACE_GLOBAL; space < SPACE_COUNT; space++) {
        struct site_totals totals = space_totals(kernel, space);
        const char *name = format("%s_%ss", space_names[space], cost_unit(space));
        field_count(fields, name, kernel->traced ? totals.cost : UNKNOWN);
        field_count(fields, format("ideal_%s", name), kernel->traced ? totals.ideal : UNKNOWN);
    }
    field_real(fields, "gpu_time_ns", round(kernel->time_ns));
    field_real(fields, "time_share", kernel->time_share);
    const struct time_account *account = &kernel->time->account;
    const double speedup = kernel_speedup(kernel);
    field_text(fields, "limiter", limiter_names[account->limiter]);
    field_real(fields, "dram_gigabytes_per_s", account->gigabytes_per_s);
    field_real(fields, "dram_share_of_peak", account->share_of_peak);
    field_real(fields, "predicted_speedup", speedup);
    field_real(fields, "predicted_saving_ns", isnan(speedup) ? NAN : round(kernel->saving_ns));
    const struct launch_origin *origin = &kernel->recorded->origin;
    field_text(fields, "origin_file", origin->file);
    field_count(fields, "origin_line", origin->file ? (int64_t)origin->line : UNKNOWN);
    field_text(fields, "operator", origin->operator_name);
    field_text(fields, "predicted_from", isnan(speedup) ? NULL : basis_names[account->basis]);
    field_count(fields, "timed_launches", timed_launches(kernel->timed));
    field_count(fields, "l1_other_sectors", figure_sum(kernel->counted, L1_OTHER_SECTORS));
    field_real(fields, "l1_other_sectors_per_warp",
               figure_per_warp(kernel, kernel->counted, L1_OTHER_SECTORS));
}

void put_origin(struct json *json, const struct launch_origin *origin) {
    if (!origin->file && !origin->operator_name && !origin->autograd_node) {
        json_text(json, "origin", NULL);
        return;
    }
    json_open(json, "origin", '{');
    json_text(json, "file", origin->file);
    json_count(json, "line", origin->file ? (int64_t)origin->line : UNKNOWN);
    json_text(json, "function", origin->function);
    json_text(json, "source", origin->source);
    json_text(json, "operator", origin->operator_name);
    json_text(json, "autograd_node", origin->autograd_node);
    json_close(json, '}');
}

void put_identity(struct json *json, const struct kernel *kernel) {
    identity_fields(&(struct fields){.json = json}, kernel);
    put_origin(json, &kernel->recorded->origin);
}

void put_prediction(struct json *json, const struct gain *gain) {
    const struct time_prediction *prediction = gain ? &gain->prediction : &no_prediction;
    json_real(json, "predicted_speedup", prediction->speedup);
    if (prediction->is_range) {
        json_open(json, "predicted_speedup_range", '[');
        json_real(json, NULL, prediction->least);
        json_real(json, NULL, prediction->most);
        json_close(json, ']');
    }
    json_real(json, "predicted_saving_ns", gain ? round(gain->saving_ns) : NAN);
    if (isnan(prediction->speedup))
        json_text(json, "pays", NULL);
    else
        json_flag(json, "pays", prediction->pays);
}

void put_kernel(struct json *json, const struct kernel *kernel) {
    struct sentences story = kernel_narrative(kernel);
    struct sentences warnings = kernel_warnings(kernel);
    kernel_fields(&(struct fields){.json = json}, kernel);
    later_fields(&(struct fields){.json = json}, kernel);
    put_origin(json, &kernel->recorded->origin);
    json_text(json, "warp",
              kernel->recorded->is_graph || !volume(kernel->recorded->shape.block)
                  ? NULL
                  : warp_text(kernel->recorded->shape.block));
    json_open(json, "metrics", '{');
    EACH_ITEM (metric, kernel->metrics)
        json_real(json, metric->name, metric->sum / (double)metric->launches);
    json_close(json, '}');
    json_sentences(json, "notes", &story);
    json_sentences(json, "warnings", &warnings);
}

static void put_fix(struct json *json, const struct site *site, const struct worded_fix *fix) {
    bool shared = site->row->space == SPACE_SHARED;
    json_open(json, NULL, '{');
    json_text(json, "kind", fix->kind);
    json_text(json, "text", fix->text);
    json_text(json, "assumes", fix->assumes);
    json_text(json, "prediction", fix->prediction);
    json_count(json, shared ? "predicted_wavefronts" : "predicted_sectors", fix->cost);
    if (!shared)
        json_count(json, "predicted_lines", fix->lines);
    json_flag(json, "scaled", fix->scaled);
    json_text(json, "gain", fix->time);
    put_prediction(json, fix->gain);
    json_count(json, "net_before", fix->net_before);
    json_count(json, "net_after", fix->net_after);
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

static void put_place(struct json *json, const struct kernel *kernel, const struct site_row *row) {
    put_identity(json, kernel);
    json_count(json, "launches", kernel->traced ? measured_launches(kernel->traced) : UNKNOWN);
    json_text(json, "file", row->file);
    json_count(json, "line", row->file ? (int64_t)row->line : UNKNOWN);
    json_text(json, "source", row->source);
    json_text(json, "space", space_names[row->space]);
    json_text(json, "op", op_names[row->op]);
}

static void put_totals(struct json *json, enum space space, const struct site_totals *totals) {
    bool shared = space == SPACE_SHARED;
    json_count(json, "requests", totals->requests);
    json_count(json, "active_lanes", totals->lanes);
    json_count(json, "bytes", totals->bytes);
    json_count(json, "sectors", shared ? UNKNOWN : totals->cost);
    json_count(json, "ideal_sectors", shared ? UNKNOWN : totals->ideal);
    json_count(json, "lines", shared ? UNKNOWN : totals->lines);
    json_count(json, "wavefronts", shared ? totals->cost : UNKNOWN);
    json_count(json, "ideal_wavefronts", shared ? totals->ideal : UNKNOWN);
}

static void put_access(struct json *json, const struct line_part *part) {
    const struct site *site = part->site;
    struct worded_access words = word_access(site, &part->totals);
    const enum instruction instruction = site->row->instruction;
    json_text(
        json, "instruction",
        instruction_names[instruction == INSTRUCTION_BYPASS ? INSTRUCTION_ASYNC : instruction]);
    json_count(json, "width", site->row->width);
    put_totals(json, site->row->space, &part->totals);
    json_open(json, "histogram", '[');
    EACH_ITEM (class, part->classes) {
        json_open(json, NULL, '[');
        json_count(json, NULL, class->cost);
        json_count(json, NULL, class->ideal);
        json_count(json, NULL, class->requests);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_text(json, "summary", part_summary(part));
    json_text(json, "rule", words.rule);
    json_text(json, "index", words.index);
    json_text(json, "cause", words.cause);
    json_text(json, "cause_text", words.cause_text);
    json_open(json, "fixes", '[');
    EACH_ITEM (fix, words.fixes)
        put_fix(json, site, fix);
    json_close(json, ']');
    json_sentences(json, "notes", &words.notes);
    put_sample(json, site);
}

void put_site(struct json *json, const struct site *site) {
    const struct kernel *kernel = site->line->kernel;
    const struct kernel_shape *recorded = kernel->recorded;
    put_place(json, kernel, site->row);
    json_count(json, "launch_id",
               recorded->traces.count ? recorded->traces.items[0]->first_launch : UNKNOWN);
    json_text(json, "function", site->row->function);
    json_count(json, "pc", site->row->pc);
    put_access(json, &(struct line_part){.site = site,
                                         .instructions = 1,
                                         .totals = site->totals,
                                         .classes = site->classes});
    json_text(json, "check", line_check(site->line));
}

static void put_line(struct json *json, const struct source_line *line) {
    line_parts parts = parts_of(line);
    json_open(json, NULL, '{');
    put_place(json, line->kernel, line->row);
    json_count(json, "instructions", (int64_t)line->site_count);
    put_totals(json, line->row->space, &line->totals);
    json_text(json, "cause", word_access(parts.items->site, &parts.items->totals).cause);
    json_open(json, "pcs", '[');
    EACH_SITE (site, line)
        json_count(json, NULL, site->row->pc);
    json_close(json, ']');
    json_close(json, '}');
}

static void put_transfers(struct json *json, const struct recording *recording) {
    const struct transfer_sums all = all_transfers(recording);
    json_real(json, "transfer_time_ns", recording->has_transfers ? transfer_time_ns(&all) : NAN);
    if (!recording->has_transfers) {
        json_text(json, "transfers", NULL);
        return;
    }
    json_open(json, "transfers", '[');
    EACH_ITEM (sums, recording->transfers) {
        json_open(json, NULL, '{');
        json_text(json, "kind", sums->kind);
        json_text(json, "direction", sums->direction);
        json_count(json, "count", sums->count);
        json_count(json, "bytes", sums->bytes);
        json_real(json, "duration_ns", transfer_time_ns(sums));
        json_real(json, "gigabytes_per_s", transfer_gigabytes_per_s(sums));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_joint_traffic(struct json *json, const struct recording *recording) {
    static const enum figure figures[] = {DURATION_NS,       LOAD_SECTORS,      STORE_SECTORS,
                                          L1_OTHER_SECTORS,  L2_READ_SECTORS,   L2_WRITE_SECTORS,
                                          DRAM_READ_SECTORS, DRAM_WRITE_SECTORS};
    if (!recording->joint.stretches || picks_kernels(recording)) {
        json_text(json, "joint_traffic", NULL);
        return;
    }
    json_open(json, "joint_traffic", '{');
    json_count(json, "stretches", recording->joint.stretches);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_count(json, figure_names[figures[i]], recording->joint.sums[figures[i]]);
    json_close(json, '}');
}

void put_other_work(struct json *json, const struct profile *profile) {
    json_real(json, "busy_time_ns", profile->busy_ns);
    put_transfers(json, profile->recording);
    put_joint_traffic(json, profile->recording);
}

void put_recording(struct json *json, const struct profile *profile) {
    const struct recording *recording = profile->recording;
    findings found = findings_of(profile);
    json_count(json, "recording_id", recording->id);
    json_text(json, "command", recording->command);
    json_real(json, "gpu_time_ns", round(profile->time_ns));
    put_other_work(json, profile);
    table_as_json(json, "runs", &recording->run_table);
    json_open(json, "findings", '[');
    EACH_ITEM (finding, found) {
        struct worded_finding words = word_finding(recording, finding);
        json_open(json, NULL, '{');
        json_text(json, "kind", words.kind);
        json_text(json, "reason", words.reason);
        json_count(json, "launch_id", words.launch_id);
        json_count(json, "launches", words.launches);
        json_text(json, "text", words.text);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_kernels(struct json *json, const struct profile *profile) {
    json_open(json, "kernels", '[');
    EACH_ITEM (kernel, profile->kernels) {
        json_open(json, NULL, '{');
        put_kernel(json, *kernel);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void write_report_json(FILE *out, const struct profile *profile, const struct advice *advice,
                       struct row_stream *launches) {
    struct json json = {.out = out, .indented = true};
    json_open(&json, NULL, '{');
    put_recording(&json, profile);
    put_advice(&json, advice, false);
    put_kernels(&json, profile);
    if (launches)
        rows_as_json(&json, "launches", launches);
    json_close(&json, '}');
}

static void put_csv_line(struct fields *fields, const struct profile *profile,
                         const struct kernel *kernel) {
    kernel_fields(fields, kernel);
    EACH_ITEM (metric, profile->recording->requested_metrics)
        field_real(fields, metric->name, metric_mean(kernel, metric->name));
    later_fields(fields, kernel);
    fields_end_line(fields);
}

void write_report_csv(FILE *out, const struct profile *profile) {
    static const struct kernel_shape nothing;
    struct fields fields = {.out = out, .heading = true};
    put_csv_line(&fields, profile,
                 &(struct kernel){.recorded = &nothing,
                                  .shown = nothing.modes,
                                  .time = &(struct kernel_time){.saving_ns = NAN}});
    EACH_ITEM (kernel, profile->kernels)
        put_csv_line(&fields, profile, *kernel);
}

void write_explanation_json(FILE *out, const struct profile *profile) {
    struct json json = {.out = out, .indented = true};
    json_open(&json, NULL, '{');
    put_kernels(&json, profile);
    json_open(&json, "lines", '[');
    EACH_ITEM (line, profile->lines)
        put_line(&json, *line);
    json_close(&json, ']');
    json_open(&json, "sites", '[');
    EACH_ITEM (line, profile->lines) {
        EACH_SITE (site, *line) {
            json_open(&json, NULL, '{');
            put_site(&json, site);
            json_close(&json, '}');
        }
    }
    json_close(&json, ']');
    json_close(&json, '}');
}
