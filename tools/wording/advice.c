#include "tools/wording/advice.h"

#include <math.h>
#include <string.h>

#include "common/command.h"
#include "common/map.h"
#include "tools/analysis/figures.h"
#include "tools/analysis/totals.h"
#include "tools/wording/access.h"
#include "tools/wording/kernel.h"
#include "tools/wording/layout.h"
#include "tools/wording/origins.h"
#include "tools/wording/time.h"
#include "tools/wording/transfers.h"

#define NAME_WIDTH 48
#define MOST_NAMED 2        /* kernels, in a remark */
#define NOTABLE_SHARE 0.005 /* of GPU time */
#define LARGE_SHARE 0.1
#define MANY_LAUNCHES 100
#define INFLATED_SHARE 0.05

const char *const standing_names[STANDING_COUNT] = {[STANDING_ADVISED] = "advised",
                                                    [STANDING_NO_FIX] = "no_fix",
                                                    [STANDING_HELD_UP] = "held_up",
                                                    [STANDING_UNSURE] = "unsure",
                                                    [STANDING_BRIEF] = "brief",
                                                    [STANDING_LIBRARY] = "library",
                                                    [STANDING_COPIES] = "copies",
                                                    [STANDING_SOUND] = "sound",
                                                    [STANDING_UNTRACED] = "untraced",
                                                    [STANDING_GRAPH] = "graph",
                                                    [STANDING_TENSOR_MAPS] = "tensor_maps",
                                                    [STANDING_BLIND] = "blind_spot",
                                                    [STANDING_UNEXAMINED] = "unexamined"};

static const char *name_of(const struct kernel *kernel) {
    return short_name(kernel->recorded->name, NAME_WIDTH);
}

const char *saving_text(double nanoseconds) {
    const double step = nanoseconds > 0 ? pow(10, floor(log10(nanoseconds)) - 1) : 1;
    return duration_text(round(nanoseconds / step) * step);
}

static const char *share_text(const struct advice *advice, double nanoseconds) {
    return percent_text(nanoseconds / advice->profile->time_ns);
}

/* "scale, blur and 3 more kernels", counting each kernel's shapes as one. */
static const char *names_text(const kernel_set *kernels) {
    struct map seen = {0};
    struct sentences names = {0};
    EACH_ITEM (kernel, *kernels) {
        const size_t before = seen.count;
        map_obtain(&seen, (uint64_t)(*kernel)->recorded->kernel_id, sizeof(uint64_t));
        if (seen.count > before && names.count < MOST_NAMED)
            *APPEND(names) = short_name((*kernel)->recorded->name, NAME_WIDTH * 2 / 3);
    }
    if (seen.count > MOST_NAMED)
        SAY(&names, "%s", counted((int64_t)(seen.count - MOST_NAMED), "more kernel"));
    map_clear(&seen, free);
    return joined(&names, ", ", " and ");
}

/* A kernel's shape may come from several origins. */
static size_t count_shapes(const kernel_set *kernels) {
    struct map seen = {0};
    EACH_ITEM (kernel, *kernels)
        map_obtain(&seen, (*kernel)->recorded->key ^ (*kernel)->recorded->group, sizeof(uint64_t));
    const size_t count = seen.count;
    map_clear(&seen, free);
    return count;
}

static const char *served_text(const struct advice *advice, const struct advised_change *change) {
    const struct kernel *first = change->served.items->kernel;
    const char *launches = counted(change->launches, "launch");
    bool one_name = true;
    EACH_ITEM (kernel, change->kernels)
        one_name &= (*kernel)->recorded->kernel_id == first->recorded->kernel_id;
    if (change->kernels.count == 1)
        return format("%s: %s.", name_of(first),
                      kernel_time_text(first) ? kernel_time_text(first) : launches);
    const char *text = format("%s: %s", names_text(&change->kernels), launches);
    if (one_name && count_shapes(&change->kernels) > 1)
        text = format("%s in %zu shapes", text, count_shapes(&change->kernels));
    if (!isnan(change->time_ns))
        text = format("%s, %s of GPU time", text, share_text(advice, change->time_ns));
    if (one_name && count_shapes(&change->kernels) == 1)
        return format("%s.", text);
    if (one_name)
        return format("%s. The figures are for block %s, grid %s.", text,
                      size_text(first->recorded->shape.block),
                      size_text(first->recorded->shape.grid));
    return format("%s. The figures are for the first.", text);
}

static const char *untimed_gain_text(const struct advised_change *change) {
    const struct gain *gain = change->served.items->gain;
    if (gain->grid || (gain->layout && change->saved_cost <= 0))
        return "No time is predicted without durations.";
    if (change->saved_cost <= 0)
        return "It saves requests or lines, and no sectors. No time is predicted without "
               "durations.";
    return format("%s less traffic in %s (predicted): %s fewer sectors and wavefronts.",
                  percent_text(change->saved_cost / change->cost),
                  change->kernels.count == 1 ? "this kernel" : "these kernels",
                  ratio_text(round(change->saved_cost)));
}

static const char *change_gain_text(const struct advice *advice,
                                    const struct advised_change *change) {
    const struct served_kernel *first = change->served.items;
    if (isnan(change->speedup))
        return untimed_gain_text(change);
    const char *text = gain_speedup_text(first->kernel, first->gain);
    if (change->served.count > 1 && !first->gain->prediction.is_range)
        text =
            speedup_text(&(struct time_prediction){.speedup = change->speedup,
                                                   .pays = change->worth == WORTH_PAYS,
                                                   .is_rough = first->gain->prediction.is_rough});
    if (change->worth != WORTH_PAYS)
        return text;
    return format("%s %s %s, %s of GPU time.", text,
                  first->gain->prediction.is_range ? "The best estimate saves" : "Saves about",
                  saving_text(change->saving_ns), share_text(advice, change->saving_ns));
}

/* The part of its line that a fix was found for. */
static const struct line_part *target_of(const struct served_kernel *served) {
    const line_parts parts = parts_of(served->line);
    EACH_ITEM (part, parts)
        if (part->site->access == served->gain->fix->target)
            return part;
    return parts.items;
}

static void word_evidence(struct worded_change *words, const struct served_kernel *served) {
    const struct kernel_time *time = served->kernel->time;
    if (served->gain->layout) {
        words->why = layout_cause_text(served->kernel, served->gain->layout);
        return;
    }
    if (!served->gain->fix) {
        const struct sentences notes = time_notes(&time->launch, &time->account);
        /* The note on a brief launch speaks against any change. */
        if (notes.count && time->account.limiter != LIMITER_LAUNCH)
            words->why = notes.items[0];
        return;
    }
    const struct line_part *part = target_of(served);
    const struct site_totals *totals = &part->totals;
    const struct site_row *row = part->site->row;
    const struct worded_access access = word_access(part->site, totals);
    words->rule = access.rule_text;
    words->why = access.cause_text;
    if (excess_of(totals))
        words->why =
            format("The %s takes %s a request, where %s would do. %s", site_kind(row),
                   amount_text(ratio(totals->cost, totals->requests), cost_unit(row->space)),
                   ratio_text(ratio(totals->ideal, totals->requests)), access.cause_text);
    else if (row->space == SPACE_GLOBAL && row->op != OP_ATOMIC)
        words->why =
            format("The %s wastes no sector, but a request moves only %s, in %s.", site_kind(row),
                   amount_text(ratio(totals->bytes, totals->requests), "byte"),
                   amount_text(ratio(totals->lines, totals->requests), "line"));
}

static const char *with_source(const char *place, const char *source) {
    return source ? format("%s   %s", place, source) : place;
}

/* The line to edit leads, and the other follows where there is one. */
static void word_lines(struct worded_change *words, const struct advised_change *change) {
    const struct served_kernel *first = change->served.items;
    const struct launch_origin *origin = &first->kernel->recorded->origin;
    const struct site_row *site = first->gain->site;
    int64_t elsewhere = 0;
    if (first->gain->layout && origin->file) {
        words->place = origin_place(origin);
        words->source = origin->source;
        words->generated = site->file ? with_source(site_place(site), site->source) : NULL;
        if (operator_text(origin))
            words->kernels = format("%s, as %s", operator_text(origin), words->kernels);
        return;
    }
    EACH_ITEM (kernel, change->kernels)
        elsewhere += !same_origin(first->kernel, *kernel) ? launches_run((*kernel)->shown) : 0;
    if (origin_text(origin))
        words->caller = with_source(origin_text(origin), origin->source);
    if (words->caller && elsewhere)
        words->caller =
            format("%s (and %s from other lines)", words->caller, counted(elsewhere, "launch"));
}

struct worded_change word_change(const struct advice *advice, const struct advised_change *change) {
    const struct served_kernel *first = change->served.items;
    const struct site_row *site = first->gain->site;
    const bool pays = change->worth == WORTH_PAYS;
    struct worded_change words = {
        .kind = gain_kind(first->gain),
        .text = gain_text(first->kernel, first->gain),
        .assumes = gain_assumes(first->kernel, first->gain),
        .place = site->file ? site_place(site) : name_of(first->kernel),
        .source = site->source,
        .gain = change_gain_text(advice, change),
        .kernels = served_text(advice, change),
        .speedup = isnan(change->speedup) ? "-" : factor_text(change->speedup),
        .saving = pays ? saving_text(change->saving_ns) : "-",
        .share = pays ? share_text(advice, change->saving_ns) : "-",
    };
    word_lines(&words, change);
    word_evidence(&words, first);
    return words;
}

static const char *conclusion_text(const struct advice *advice) {
    const int64_t untimed = (int64_t)(advice->worthwhile - advice->paying);
    const char *paying =
        format("%s would save about %s (%s%s).", counted((int64_t)advice->paying, "change"),
               saving_text(advice->saving_ns), share_text(advice, advice->saving_ns),
               all_transfers(advice->profile->recording).timed ? " of the launches' time" : "");
    if (advice->paying && untimed)
        return format("%s Another %s may pay.", paying, count_text(untimed));
    if (advice->paying)
        return paying;
    if (untimed)
        return format("%s would cut traffic, and may pay.", counted(untimed, "change"));
    if (!advice->profile->recording->has_mode[MODE_LANES])
        return "Advice needs a trace of addresses too.";
    return "No change that would pay was found.";
}

/* What the GPU time leaves out. */
static const char *beside_text(const struct recording *recording) {
    const struct transfer_sums transfers = all_transfers(recording);
    if (picks_kernels(recording))
        return ", counting only the chosen kernels";
    if (!transfers.timed)
        return "";
    return format(", plus %s in %s", duration_text(transfer_time_ns(&transfers)),
                  counted(transfers.count, "transfer"));
}

const char *advice_headline(const struct advice *advice) {
    const struct recording *recording = advice->profile->recording;
    if (!recording->measured)
        return "No launch was measured, so there is no advice.";
    if (isnan(advice->profile->time_ns))
        return format("%s traced, and none timed. %s", counted(recording->measured, "launch"),
                      conclusion_text(advice));
    return format("GPU time %s%s in %s%s. %s", advice->sampled ? "about " : "",
                  duration_text(advice->profile->time_ns),
                  counted(advice->timed_launches, "launch"), beside_text(recording),
                  conclusion_text(advice));
}

const char *reading_command(const struct recording *recording, const char *verb) {
    char command[PATH_MAX + 64] = "sectorlens";
    command_append(command, sizeof command, verb);
    if (strcmp(recording->path, DEFAULT_DATABASE) != 0)
        command_append(command, sizeof command, recording->path);
    if (recording->selection->recording == NEWEST_RECORDING)
        return format("%s", command);
    return format("%s --recording %lld", command, (long long)recording->id);
}

/* "12% of GPU time is in scale and blur". */
static const char *part_text(const struct advice *advice, enum standing standing) {
    const struct time_part *part = &advice->parts[standing];
    const char *names = names_text(&part->kernels);
    if (part->time_ns > 0)
        return format("%s of GPU time is in %s", share_text(advice, part->time_ns), names);
    return format("%s of %s", counted(part->launches, "launch"), names);
}

static const char *no_fix_text(const struct advice *advice) {
    const struct time_part *part = &advice->parts[STANDING_NO_FIX];
    const struct line_part *worst = parts_of(part->kernels.items[0]->lines.items).items;
    const char *cause = word_access(worst->site, &worst->totals).cause;
    return format("%s, whose waste may cost %s. The worst is the %s at %s%s.",
                  part_text(advice, STANDING_NO_FIX), saving_text(part->waste_ns),
                  site_kind(worst->site->row), site_place(worst->site->row),
                  cause ? format(" (%s)", cause) : "");
}

static const struct kernel *longest_of(const kernel_set *kernels) {
    const struct kernel *longest = kernels->items[0];
    EACH_ITEM (kernel, *kernels)
        longest = (*kernel)->time_ns > longest->time_ns ? *kernel : longest;
    return longest;
}

static const char *held_up_text(const struct advice *advice) {
    const kernel_set *kernels = &advice->parts[STANDING_HELD_UP].kernels;
    const struct kernel *longest = longest_of(kernels);
    const char *what = part_text(advice, STANDING_HELD_UP);
    const char *subject = kernels->count == 1 ? "It" : name_of(longest);
    if (longest->time->account.limiter == LIMITER_ATOMICS)
        return format("%s. %s is limited by atomics.", what, subject);
    return format("%s. %s runs on only %s of the GPU's %s SMs.", what, subject,
                  ratio_text(longest->time->account.busy_multiprocessors),
                  count_text(longest->recorded->device->multiprocessors));
}

/* A kernel can be slow with sound accesses, so the longest one says what limits it. */
static const char *sound_text(const struct advice *advice) {
    const kernel_set *kernels = &advice->parts[STANDING_SOUND].kernels;
    const struct kernel *longest = longest_of(kernels);
    const char *what = part_text(advice, STANDING_SOUND);
    const char *verdict = "whose accesses waste nothing";
    EACH_ITEM (kernel, *kernels)
        EACH_ITEM (line, (*kernel)->lines)
            if (line_wastes(line))
                verdict = isnan(longest->time_ns) ? "where no fix would cut much traffic"
                                                  : "where waste costs little time";
    const struct time_account *account = &longest->time->account;
    const char *limiter = limiter_text(account->limiter);
    if (!limiter || longest->time_share < LARGE_SHARE)
        return format("%s, %s.", what, verdict);
    if (account->limiter == LIMITER_DRAM && !isnan(account->share_of_peak))
        limiter =
            format("%s, at %s of the card's peak", limiter, percent_text(account->share_of_peak));
    return format("%s, %s. %s is limited by %s.", what, verdict,
                  kernels->count == 1 ? "It" : name_of(longest), limiter);
}

static const char *brief_text(const struct advice *advice) {
    const struct time_part *part = &advice->parts[STANDING_BRIEF];
    const bool many =
        part->time_ns > LARGE_SHARE * advice->profile->time_ns && part->launches >= MANY_LAUNCHES;
    return format("%s of GPU time is in %s so brief that starting takes most of it.%s",
                  share_text(advice, part->time_ns), counted(part->launches, "launch"),
                  many ? " Only fewer launches would help: fuse or batch them." : "");
}

static const char *copies_text(const struct advice *advice) {
    const kernel_set *kernels = &advice->parts[STANDING_COPIES].kernels;
    const struct kernel *longest = kernels->items[0];
    EACH_ITEM (kernel, *kernels)
        longest = (*kernel)->time_ns > longest->time_ns ? *kernel : longest;
    const char *origin = origin_text(&longest->recorded->origin);
    return format("%s, which only rearranges tensors%s. Where the next operation takes a view, the "
                  "copy can go.",
                  part_text(advice, STANDING_COPIES),
                  origin ? format(", most of all for %s", origin) : "");
}

static const char *standing_text(const struct advice *advice, enum standing standing) {
    const char *what = part_text(advice, standing);
    switch (standing) {
    case STANDING_NO_FIX:
        return no_fix_text(advice);
    case STANDING_HELD_UP:
        return held_up_text(advice);
    case STANDING_UNSURE:
        return format("%s, whose time the counts do not explain; waste may or may not be why.",
                      what);
    case STANDING_BRIEF:
        return brief_text(advice);
    case STANDING_LIBRARY:
        return format("%s, which came with libraries, and whose operands show nothing to change.",
                      what);
    case STANDING_COPIES:
        return copies_text(advice);
    case STANDING_SOUND:
        return sound_text(advice);
    case STANDING_UNTRACED:
        return format("%s, with no trace.", what);
    case STANDING_GRAPH:
        return format("%s of GPU time is in graphs, which are timed whole, so changes to their "
                      "kernels have no time. --mode fast,lanes times each node.",
                      share_text(advice, advice->parts[standing].time_ns));
    case STANDING_TENSOR_MAPS:
        return format("%s, whose tensor-map TMA copies cannot be traced.", what);
    case STANDING_BLIND:
        return format("%s, where the trace misses some of the traffic.", what);
    default:
        return format("%s, beyond the worst few hundred; advise --all examines these too.", what);
    }
}

static const char *standing_label(enum standing standing) {
    if (standing >= FIRST_UNJUDGED)
        return "Not judged";
    if (standing == STANDING_COPIES)
        return "Copies";
    return standing <= STANDING_HELD_UP ? "No fix known" : "No change";
}

void add_row(labelled_list *rows, const char *label, const char *text) {
    if (text)
        *APPEND(*rows) = (struct labelled){.label = label, .text = text};
}

labelled_list change_rows(const struct worded_change *words) {
    labelled_list rows = {0};
    add_row(&rows, "Fix", words->text);
    add_row(&rows, "Gain", words->gain);
    add_row(&rows, "Kernel", words->kernels);
    add_row(&rows, "From", words->caller);
    add_row(&rows, "At", words->generated);
    add_row(&rows, "Why", words->why);
    add_row(&rows, "Assumes", words->assumes);
    return rows;
}

static void add_note(labelled_list *list, const char *text) {
    *APPEND(*list) = (struct labelled){.label = "Note", .text = text, .is_warning = true};
}

static void add_unmeasured(labelled_list *list, const struct profile *profile) {
    kernel_set kernels = {0};
    int64_t launches = 0;
    EACH_ITEM (kernel, profile->kernels) {
        if ((*kernel)->timed || (*kernel)->traced || !launches_run((*kernel)->shown))
            continue;
        *APPEND(kernels) = *kernel;
        launches += launches_run((*kernel)->shown);
    }
    if (launches)
        *APPEND(*list) = (struct labelled){
            .label = standing_label(FIRST_UNJUDGED),
            .text = format("The totals leave out %s of %s, which nothing measured.",
                           counted(launches, "launch"), names_text(&kernels)),
            .is_warning = true};
    free(kernels.items);
}

static void add_caveats(labelled_list *list, const struct advice *advice) {
    const struct recording *recording = advice->profile->recording;
    bool lineless = false;
    bool stackless = false;
    bool from_cupy = false;
    for (size_t i = 0; i < advice->worthwhile; i++) {
        const struct served_kernel *first = advice->changes.items[i].served.items;
        lineless |= !first->gain->layout && !first->gain->site->file;
        const char *launcher = first->kernel->recorded->origin.launcher;
        from_cupy |= launcher && strstr(launcher, "/cupy");
        stackless |= first->gain->layout && !first->kernel->recorded->origin.file;
    }
    if (stackless)
        add_note(
            list,
            "To get the lines that call a library, record with --stacks on; C++ also needs -g.");
    if (lineless)
        add_note(list, format("To get source lines, compile with %s.",
                              from_cupy ? "options=(\"-lineinfo\",)" : "nvcc -lineinfo"));
    if (recording->measured && isnan(advice->profile->time_ns))
        add_note(list,
                 "Without durations, changes are ranked by the traffic that they save, and some "
                 "may gain no time. `--mode fast,lanes` records durations, and needs no counters.");
    if (overlap_text(advice->profile))
        add_note(list, overlap_text(advice->profile));
    if (advice->inflated_share > INFLATED_SHARE)
        add_note(list,
                 format("%s of GPU time is in launches that read 7 µs or more too long, as they do "
                        "around graphs and filters, so brief kernels may gain more than is said.",
                        percent_text(advice->inflated_share)));
    if (rough_text(advice->basis))
        add_note(list, rough_text(advice->basis));
    if (advice->uncalibrated)
        add_note(list, uncalibrated_text(advice->uncalibrated));
}

labelled_list advice_remarks(const struct advice *advice, bool all) {
    const int64_t little = (int64_t)(advice->changes.count - advice->worthwhile);
    const char *slight_gain = isnan(advice->profile->time_ns)
                                  ? "cut little traffic"
                                  : format("gain under %s", percent_text(PAYING_SPEEDUP - 1));
    labelled_list list = {0};
    if (little && !all)
        add_row(&list, "Not worth it",
                format("%s %s a fix that would %s (--all lists %s).", counted(little, "line"),
                       little == 1 ? "has" : "have", slight_gain, little == 1 ? "it" : "them"));
    for (enum standing standing = STANDING_NO_FIX; standing < STANDING_COUNT; standing++) {
        const struct time_part *part = &advice->parts[standing];
        const bool slight =
            part->time_ns > 0 && part->time_ns < NOTABLE_SHARE * advice->profile->time_ns;
        if (part->kernels.count && (all || !slight))
            *APPEND(list) = (struct labelled){.label = standing_label(standing),
                                              .text = standing_text(advice, standing),
                                              .is_warning = standing >= FIRST_UNJUDGED && !slight};
    }
    add_unmeasured(&list, advice->profile);
    add_caveats(&list, advice);
    return list;
}
