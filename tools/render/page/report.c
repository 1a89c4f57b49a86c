/* The page of one recording: its findings, its changes, and where its time goes. */
#include <math.h>

#include "common/map.h"
#include "tools/render/page/parts.h"
#include "tools/wording/findings.h"
#include "tools/wording/kernel.h"
#include "tools/wording/transfers.h"

#define CHANGES_BYTES 700000
#define NAMED_SLICES 6

struct found {
    const struct recording *recording;
    findings list;
};

/* NULL if it is about no one kernel. */
static const char *kernel_named_by(const struct finding *finding) {
    if (finding->stray)
        return finding->stray->kernel;
    if (finding->event)
        return finding->event->kernel;
    if (finding->outcome && finding->outcome->status == STATUS_REJECTED)
        return finding->outcome->kernel->name;
    return NULL;
}

static void put_finding(struct json *json, const void *context, size_t index) {
    const struct found *found = context;
    const struct finding *finding = &found->list.items[index];
    put_clipped(json, "text", word_finding(found->recording, finding).text);
    put_clipped(json, "whole_name", kernel_named_by(finding));
}

void put_recording_line(struct json *json, const char *key, const struct recording *recording) {
    json_open(json, key, '{');
    put_clipped(json, "command", recording->command);
    put_clipped(json, "summary", recording->runs.count ? recording_summary(recording) : NULL);
    json_close(json, '}');
}

static void put_findings(struct json *json, const struct profile *profile) {
    const struct found found = {.recording = profile->recording, .list = findings_of(profile)};
    put_list(json, &(struct item_list){.key = "findings",
                                       .noun = "finding",
                                       .count = found.list.count,
                                       .most_bytes = FINDINGS_BYTES,
                                       .put = put_finding,
                                       .context = &found});
}

/* The time of one kernel, in all of its shapes and from all of its origins. */
struct slice_of_time {
    uint64_t kernel_id;
    const struct kernel *worst;
    double time_ns, saving_ns;
};

typedef LIST(struct slice_of_time *) slices;

static int by_time(const void *left, const void *right) {
    const struct slice_of_time *a = *(struct slice_of_time *const *)left;
    const struct slice_of_time *b = *(struct slice_of_time *const *)right;
    if (a->time_ns != b->time_ns)
        return ORDER(b->time_ns, a->time_ns);
    return ORDER(a->worst->recorded->first_launch, b->worst->recorded->first_launch);
}

static slices slices_of(const struct profile *profile) {
    struct map known = {0};
    slices list = {0};
    EACH_ITEM (item, profile->kernels) {
        const struct kernel *kernel = *item;
        if (!(kernel->time_ns > 0))
            continue;
        struct slice_of_time *slice =
            map_entry(&known, (uint64_t)kernel->recorded->kernel_id, sizeof *slice);
        if (!slice->worst) {
            slice->worst = kernel;
            *APPEND(list) = slice;
        }
        slice->time_ns += kernel->time_ns;
        slice->saving_ns += kernel->saving_ns;
    }
    SORT(list, by_time);
    return list;
}

static void put_slice(struct json *json, const struct profile *profile, const char *name,
                      const struct slice_of_time *slice) {
    json_open(json, NULL, '{');
    json_text(json, "name", name);
    if (slice->worst)
        put_id(json, "kernel", slice->worst->recorded->key);
    json_real(json, "share", slice->time_ns / profile->time_ns);
    json_real(json, "saved", slice->saving_ns / slice->time_ns);
    json_text(json, "share_text", percent_text(slice->time_ns / profile->time_ns));
    json_text(json, "saving_text", slice->saving_ns > 0 ? saving_text(slice->saving_ns) : NULL);
    json_close(json, '}');
}

static void put_time(struct json *json, const struct profile *profile) {
    const slices list = slices_of(profile);
    const size_t named = list.count > NAMED_SLICES ? NAMED_SLICES - 1 : list.count;
    struct slice_of_time rest = {0};
    json_open(json, "time", '[');
    for (size_t i = 0; i < named; i++)
        put_slice(json, profile, readable_name(list.items[i]->worst), list.items[i]);
    for (size_t i = named; i < list.count; i++) {
        rest.time_ns += list.items[i]->time_ns;
        rest.saving_ns += list.items[i]->saving_ns;
    }
    if (named < list.count)
        put_slice(json, profile, counted((int64_t)(list.count - named), "other kernel"), &rest);
    json_close(json, ']');
}

static void put_transfer_row(struct json *json, const struct transfer_row *row) {
    json_open(json, NULL, '[');
    for (enum transfer_cell cell = 0; cell < TRANSFER_CELLS; cell++)
        put_clipped(json, NULL, row->cells[cell]);
    json_close(json, ']');
}

/* The headings come first. */
static void put_transfers(struct json *json, const struct recording *recording) {
    json_open(json, "transfers", '[');
    put_transfer_row(json, &transfer_headings);
    EACH_ITEM (sums, recording->transfers) {
        const struct transfer_row row = transfer_row(sums);
        put_transfer_row(json, &row);
    }
    json_close(json, ']');
}

/* Where a click on a change leads: to the access that its fix was found for. */
static void put_target(struct json *json, const struct served_kernel *served) {
    const struct fix *fix = served->gain->fix;
    const line_parts parts = parts_of(served->line);
    json_open(json, "target", '{');
    put_id(json, "kernel", served->kernel->recorded->key);
    put_id(json, "line", (uint64_t)served->line->row->id);
    EACH_ITEM (part, parts) {
        if (fix && part->site->access == fix->target) {
            put_id(json, "access", (uint64_t)part->site->row->id);
            json_text(json, "fix", fix_kind_names[fix->edit.kind]);
        }
    }
    json_close(json, '}');
}

static void put_change(struct json *json, const void *context, size_t index) {
    const struct advice *advice = context;
    const struct advised_change *change = &advice->changes.items[index];
    const struct worded_change words = word_change(advice, change);
    const labelled_list rows = change_rows(&words);
    put_clipped(json, "place", words.place);
    put_clipped(json, "source", words.source);
    json_text(json, "kind", words.kind);
    json_flag(json, "worthwhile", index < advice->worthwhile);
    if (change->worth == WORTH_PAYS) {
        json_text(json, "saving", words.saving);
        json_text(json, "share", words.share);
    }
    put_labelled(json, "rows", &rows);
    put_target(json, change->served.items);
}

static void put_remarks(struct json *json, const struct advice *advice) {
    const labelled_list all = advice_remarks(advice, true);
    labelled_list warnings = {0};
    labelled_list others = {0};
    EACH_ITEM (remark, all) {
        labelled_list *list = remark->is_warning ? &warnings : &others;
        *APPEND(*list) = *remark;
    }
    put_labelled(json, "warnings", &warnings);
    put_labelled(json, "remarks", &others);
}

struct details {
    const struct report_page *page;
    kernel_set kernels;
};

static void put_detail(struct json *json, const void *context, size_t index) {
    const struct details *details = context;
    const struct profile *profile = details->page->advice->profile;
    const struct kernel *kernel = details->kernels.items[index];
    source_text source = {0};
    if (kernel->lines.count)
        source = details->page->source_of(profile->recording, kernel->recorded);
    put_kernel_detail(json, profile, kernel, &source);
    free(source.items);
}

static void add_once(kernel_set *kernels, struct map *seen, const struct kernel *kernel) {
    const size_t before = seen->count;
    map_entry(seen, kernel->recorded->key, sizeof(uint64_t));
    if (seen->count > before)
        *APPEND(*kernels) = kernel;
}

/* The kernels that the changes lead to come first, whatever the table is sorted by. */
static void put_details(struct json *json, const struct report_page *page) {
    struct details details = {.page = page};
    struct map seen = {0};
    EACH_ITEM (change, page->advice->changes)
        add_once(&details.kernels, &seen, change->served.items->kernel);
    EACH_ITEM (kernel, page->advice->profile->kernels)
        add_once(&details.kernels, &seen, *kernel);
    map_clear(&seen, free);
    put_list(json, &(struct item_list){.key = "details",
                                       .noun = "kernel's detail",
                                       .count = details.kernels.count,
                                       .most_bytes = bytes_left(json),
                                       .put = put_detail,
                                       .context = &details});
}

static void put_report(struct json *json, const void *context) {
    const struct report_page *page = context;
    const struct advice *advice = page->advice;
    const struct next_step step = recording_next_step(advice->profile);
    put_recording_line(json, "recording", advice->profile->recording);
    put_findings(json, advice->profile);
    json_text(json, "headline", advice_headline(advice));
    put_next_step(json, &step);
    put_time(json, advice->profile);
    put_transfers(json, advice->profile->recording);
    put_remarks(json, advice);
    put_list(json, &(struct item_list){.key = "changes",
                                       .noun = "change",
                                       .count = advice->changes.count,
                                       .most_bytes = CHANGES_BYTES,
                                       .put = put_change,
                                       .context = advice});
    put_kernel_table(json, page);
    put_details(json, page);
}

void write_report_page(FILE *out, const struct report_page *page) {
    write_page(out, put_report, page);
}
