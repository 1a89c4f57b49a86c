#include "tools/wording/kernel.h"

#include <math.h>
#include <string.h>

#include "common/command.h"
#include "tools/analysis/figures.h"
#include "tools/analysis/library.h"
#include "tools/wording/origins.h"
#include "tools/wording/time.h"

#define UNEQUAL_TIMES 0.2 /* a mean this far from the median shows that the launches differ */
#define TITLE_WIDTH 100

const char estimate_meaning[] =
    "rests on requests estimated in one pass; --mode exact counts them. Sectors are measured.";
const char inflated_meaning[] =
    "reads 7 µs or more too long, as times do around graphs and filters.";
const char other_meaning[] = "L1's other sectors are those of stores, atomics, local memory and "
                             "textures, which fast mode cannot tell apart on this GPU.";

/* A full warp of distinct lanes needs as many sectors as each lane has bytes. */
static const char *widths_text(double each) {
    struct sentences parts = {0};
    if (each <= 1.005)
        return "That is a broadcast, or lanes that are few or narrow; nothing is wasted.";
    for (int width = 4; width <= 16 && width <= each * 1.005; width *= 2) {
        if (each > width * 1.005)
            SAY(&parts, "%s efficient for %d-byte lanes", percent_text(width / each), width);
        else
            SAY(&parts, "ideal for %d-byte lanes", width);
    }
    if (!parts.count)
        return "That is fewer than 32 distinct 4-byte lanes need, so lanes are narrower, shared or "
               "idle, or the requests are a mixture.";
    return format("Counters do not know the access width: with all lanes active that is %s.",
                  joined(&parts, ", ", ", "));
}

static void say_l1(struct sentences *out, const struct kernel *kernel, enum op op) {
    const struct direction *direction = &directions[op];
    const struct launch_sums *sums = kernel->shown;
    double each = kernel_sectors_per_request(kernel, op);
    double requests = figure_per_warp(kernel, sums, direction->requests);
    struct site_totals traced = kernel->totals[SPACE_GLOBAL][op];
    if (isnan(each) && sums->requests_source)
        SAY(out,
            "The one-pass estimate of %s requests does not fit the sectors, as happens with "
            "generic pointers (-G) and predicated instructions. --mode exact counts them.",
            op_names[op]);
    if (isnan(each) || !sums->requests_source)
        return;
    const char *about = strcmp(sums->requests_source, "estimated") == 0 ? " (estimated)" : "";
    const char *sectors = amount_text(each, "sector");
    const char *text = format("A %s request%s takes %s at L1.", op_names[op], about, sectors);
    if (!isnan(requests))
        text = format("A warp makes %s%s, of %s each at L1.",
                      amount_text(requests, format("%s request", op_names[op])), about, sectors);
    if (!traced.requests)
        SAY(out, "%s %s", text, widths_text(each));
    else if (excess_of(&traced))
        SAY(out, "%s %s would do (traced).", text,
            ratio_text(ratio(traced.ideal, traced.requests)));
    else
        SAY(out, "%s That is the fewest possible (traced).", text);
}

/* With a trace, what it cannot explain is a blind spot, and is said among the warnings. */
static void say_surplus(struct sentences *out, const struct kernel *kernel, enum op op) {
    const char *cause = "bulk copies go there too";
    if (exceeds_l1(kernel, op) && kernel->traced)
        return;
    if (exceeds_l1(kernel, op))
        cause = "these L1 counters leave out local memory, textures and bulk copies";
    else if (op == OP_LOAD && has_async_copies(kernel))
        cause = "a cp.async whose neighbouring lanes read different sectors asks L2 for each twice";
    else if (kernel->totals[SPACE_LOCAL][op].cost)
        cause = "local memory goes there too";
    SAY(out, "L2 saw more %s sectors than L1 counted for global %ss (%s against %s a launch): %s.",
        op == OP_LOAD ? "read" : "write", op_names[op],
        ratio_text(figure_mean(kernel->counted, directions[op].l2_sectors)),
        ratio_text(l1_sectors(kernel, op)), cause);
}

static void say_l2(struct sentences *out, const struct kernel *kernel, enum op op) {
    const struct direction *direction = &directions[op];
    double l1 = l1_sectors(kernel, op);
    double l2 = figure_mean(kernel->counted, direction->l2_sectors);
    double each = ratio(figure_sum(kernel->counted, direction->l2_sectors),
                        figure_sum(kernel->counted, direction->l2_requests));
    if (l2 > l1 * 1.1 + NOISE_SECTORS)
        say_surplus(out, kernel, op);
    else if (l1 > NOISE_SECTORS && l2 < l1 * 0.9)
        SAY(out,
            op == OP_LOAD ? "Only %s of those sectors went on to L2: L1 already held the rest, "
                            "from other warps or instructions."
                          : "Only %s of those sectors went on to L2, because L1 merged stores to "
                            "the same sectors, as from neighbouring warps.",
            percent_text(l2 / l1));
    else if (l1 > NOISE_SECTORS && !isnan(l2))
        SAY(out, "Nearly all of those sectors went on to L2.");
    if (l2 > NOISE_SECTORS && each >= 1 && each < 3)
        SAY(out,
            "An L2 request is for one 128-byte line, and these carry only %s of its 4 sectors: the "
            "lines that a warp touches matter as well as its sectors.",
            ratio_text(each));
}

static void say_beyond_l2(struct sentences *out, const struct kernel *kernel, enum op op) {
    double l2 = figure_mean(kernel->counted, directions[op].l2_sectors);
    double dram = figure_mean(kernel->counted, directions[op].dram_sectors);
    double total = op == OP_STORE ? figure_mean(kernel->counted, L2_WRITE_SECTORS_TOTAL) : NAN;
    if (op == OP_STORE && l2 > 0 && l2 <= 1000 && dram > 2000)
        SAY(out, "Most of DRAM's writes are what L2 still held from earlier work.");
    if (!(l2 > 1000))
        return;
    if (total > l2 * 1.2)
        SAY(out,
            "L2's own count of writes (lts__t_sectors_op_write) is %s times what the SMs sent. "
            "That fits an L2 in two partitions, where writes that cross count twice.",
            ratio_text(total / l2));
    if (dram < l2 * 0.9)
        SAY(out,
            op == OP_LOAD ? "DRAM supplied %s of that. L2 held the rest, which depends on earlier "
                            "launches too."
                          : "DRAM received %s of that during the launch. L2 merges writes, and "
                            "keeps them until it needs the room.",
            percent_text(dram / l2));
    else if (dram > l2 * 1.1)
        SAY(out,
            op == OP_LOAD ? "DRAM supplied %s times that, since L2 may fetch more than the sector "
                            "that is asked for."
                          : "DRAM received %s times that, since L2 also wrote back what earlier "
                            "launches left.",
            ratio_text(dram / l2));
}

/* Format 1 did not record whether a kernel uses tensor maps. */
static const char *unseen_text(const struct kernel *kernel) {
    if (kernel->recorded->uses_tensor_maps == UNKNOWN)
        return "The trace cannot see TMA or texture accesses";
    if (kernel->recorded->uses_tensor_maps)
        return "It copies with tensor-map TMA, which the trace cannot see";
    return "The trace cannot see texture or surface accesses";
}

static void warn_of_blind_spots(struct sentences *out, const struct kernel *kernel) {
    const struct blind_spots spots = blind_spots_of(kernel);
    struct sentences evidence = {0};
    for (enum op op = OP_LOAD; op <= OP_STORE; op++)
        if (spots.beyond_trace[op])
            SAY(&evidence, "L2 %s %s a launch, where L1 counted %s for global %ss",
                op == OP_LOAD ? "supplied" : "received",
                amount_text(figure_mean(kernel->counted, directions[op].l2_sectors), "sector"),
                ratio_text(l1_sectors(kernel, op)), op_names[op]);
    if (spots.unseen_input)
        SAY(&evidence, "no global load was traced");
    if (evidence.count)
        SAY(out, "Blind spot: %s. %s, so it may cover only part of this kernel.",
            joined(&evidence, "; ", "; "), unseen_text(kernel));
    else if (kernel->recorded->uses_tensor_maps == 1)
        SAY(out, "Blind spot: it copies with tensor-map TMA, which the trace cannot see.");
    if (kernel->recorded->child_grids > 0)
        SAY(out, "It launches up to %s from the device, and its figures include theirs.",
            counted(kernel->recorded->child_grids, "grid"));
}

struct sentences blind_spot_warnings(const struct kernel *kernel) {
    struct sentences out = {0};
    warn_of_blind_spots(&out, kernel);
    return out;
}

struct sentences kernel_warnings(const struct kernel *kernel) {
    struct sentences out = blind_spot_warnings(kernel);
    const struct sentences notes = time_notes(&kernel->time->launch, &kernel->time->account);
    EACH_ITEM (note, notes)
        *APPEND(out) = *note;
    return out;
}

const char *kernel_time_text(const struct kernel *kernel) {
    const struct time_account *account = &kernel->time->account;
    if (isnan(kernel->time_ns))
        return NULL;
    const int64_t launches = launches_run(kernel->timed);
    const double median = kernel->durations.median;
    const double mean = kernel->time_ns / (double)launches;
    const char *each = fabs(mean - median) > UNEQUAL_TIMES * median
                           ? format("averaging %s", duration_text(mean))
                           : format("of %s", duration_text(median));
    const char *text = format("%s %s, %s of GPU time", counted(launches, "launch"), each,
                              percent_text(kernel->time_share));
    if (limiter_text(account->limiter))
        text = format("%s, limited by %s", text, limiter_text(account->limiter));
    return text;
}

/* Copies that conflict in shared memory are split up, and L1 counts their sectors for each part. */
static const char *why_sectors_differ(const struct kernel *kernel) {
    if (has_async_copies(kernel) &&
        figure_mean(kernel->counted, LOAD_SECTORS) > figure_mean(kernel->traced, LOAD_SECTORS))
        return "L1 counts a cp.async's sectors again when it has to split the copy, as for bank "
               "conflicts.";
    return "The runs may have had other data, or the kernel calls printf or malloc, which are not "
           "traced.";
}

static void say_agreement(struct sentences *out, const struct kernel *kernel) {
    const bool has_stores = figure_sum(kernel->counted, STORE_SECTORS) != UNKNOWN;
    const char *what = has_stores ? "L1 sectors" : "L1 load sectors";
    double traced = figure_mean(kernel->traced, LOAD_SECTORS);
    double counts = figure_mean(kernel->counted, LOAD_SECTORS);
    if (has_stores) {
        traced += figure_mean(kernel->traced, STORE_SECTORS);
        counts += figure_mean(kernel->counted, STORE_SECTORS);
    }
    if (kernel->agreement == AGREE)
        SAY(out, "Traced and counted %s agree in %s.", what,
            kernel->compared == 1 ? "its one launch"
                                  : format("all %s", counted(kernel->compared, "launch")));
    else if (kernel->agreement == DISAGREE)
        SAY(out, "Traced and counted %s differ in %s of %s (%s against %s a launch). %s", what,
            count_text(kernel->differing), counted(kernel->compared, "launch"), ratio_text(traced),
            ratio_text(counts), why_sectors_differ(kernel));
    else if (kernel->agreement == DIFFERENT_LAUNCHES)
        SAY(out, "The runs launched this kernel and shape a different number of times, so its "
                 "trace and its counters are not joined.");
}

static void say_what_was_counted(struct sentences *out, const struct kernel *kernel) {
    const struct launch_sums *sums = kernel->counted;
    if (sums && sums->only_timed)
        SAY(out, "The counts are those of %s; the other %s only a duration.",
            counted(counted_launches(sums), "launch"),
            sums->only_timed == 1 ? "has" : format("%s have", count_text(sums->only_timed)));
    if (figure_sum(sums, L1_OTHER_SECTORS) > 0)
        *APPEND(*out) = other_meaning;
}

struct sentences kernel_narrative(const struct kernel *kernel) {
    struct sentences out = {0};
    struct sentences warnings = kernel_warnings(kernel);
    for (enum op op = OP_LOAD; op <= OP_STORE; op++) {
        if (figure_sum(kernel->shown, directions[op].sectors) > 0)
            say_l1(&out, kernel, op);
        say_l2(&out, kernel, op);
        say_beyond_l2(&out, kernel, op);
    }
    if (kernel->counted && !kernel->traced && !figure_sum(kernel->counted, LOAD_SECTORS) &&
        !figure_sum(kernel->counted, STORE_SECTORS))
        SAY(&out, "L1 counted no global load or store. Atomics, textures and bulk copies are not "
                  "in these counters.");
    say_what_was_counted(&out, kernel);
    say_agreement(&out, kernel);
    EACH_ITEM (warning, warnings)
        *APPEND(out) = *warning;
    return out;
}

const char *trace_command(const struct profile *profile, const struct kernel *kernel) {
    char start[4096] = "sectorlens record --mode";
    command_append(start, sizeof start, is_timed_fast(kernel) ? "fast,lanes" : "counters,lanes");
    if (!kernel->recorded->is_graph) {
        command_append(start, sizeof start, "-k");
        command_append(start, sizeof start, kernel->recorded->base_name);
    }
    return format("%s -- %s", start, profile->recording->command);
}

const char *shape_text(const struct kernel *kernel) {
    const struct shape *shape = &kernel->recorded->shape;
    if (kernel->recorded->is_graph)
        return "all of its kernels";
    return format("block %s, grid %s", size_text(shape->block), size_text(shape->grid));
}

const char *missing_source_text(const struct kernel *kernel, const source_text *text) {
    bool has_lines = false;
    EACH_ITEM (line, kernel->lines)
        has_lines |= line->row->file != NULL;
    if (!has_lines && !text->count && kernel_is_library(kernel))
        return "It came with a library, which has no source for it.";
    if (!has_lines && !text->count)
        return "To get its source, compile with nvcc -lineinfo.";
    if (text->count)
        return NULL;
    if (!kernel->lines.items->row->source)
        return "The source file could not be read where this was recorded.";
    return "The recording has only the lines with accesses.";
}

const char *kernel_title(const struct kernel *kernel) {
    const struct kernel_shape *recorded = kernel->recorded;
    const char *shape = shape_text(kernel);
    const char *title = format(
        "%s   %s", short_name(recorded->name, TITLE_WIDTH - 3 - MIN(strlen(shape), 60)), shape);
    const char *group = group_text(recorded, TITLE_WIDTH);
    return group ? format("%s   %s", title, group) : title;
}

const char *recording_summary(const struct recording *recording) {
    struct sentences modes = {0};
    struct sentences parts = {0};
    for (int mode = 0; mode < MODE_COUNT; mode++)
        if (recording->has_mode[mode])
            *APPEND(modes) = mode_names[mode];
    if (gpu_of(recording))
        *APPEND(parts) = gpu_of(recording);
    SAY(&parts, "mode %s", joined(&modes, ", ", ", "));
    *APPEND(parts) = counted((int64_t)recording->runs.count, "run");
    SAY(&parts, "%s, %s measured.", counted(recording->launches, "launch"),
        count_text(recording->measured));
    return joined(&parts, "; ", "; ");
}

const char *space_waste_text(const struct kernel *kernel, enum space space) {
    double efficiency = space_efficiency(kernel, space);
    if (isnan(efficiency))
        return "-";
    return space == SPACE_LOCAL ? "all" : percent_text(1 - efficiency);
}

const char *spaces_text(const struct kernel *kernel) {
    struct sentences parts = {0};
    for (enum space space = SPACE_GLOBAL; space < SPACE_COUNT; space++) {
        struct site_totals totals = space_totals(kernel, space);
        const char *amount = amount_text(ratio(totals.cost, measured_launches(kernel->traced)),
                                         format("%s %s", space_names[space], cost_unit(space)));
        if (totals.cost && space == SPACE_LOCAL)
            SAY(&parts, "%s, which registers would not need", amount);
        else if (totals.cost)
            SAY(&parts, "%s, %s wasted", amount,
                excess_of(&totals) ? space_waste_text(kernel, space) : "none");
    }
    return parts.count ? format("Traced, for one launch: %s.", joined(&parts, "; ", "; ")) : NULL;
}
