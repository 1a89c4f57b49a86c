#include "tools/analysis/narrative.h"

#include <math.h>
#include <string.h>

#include "common/command.h"
#include "tools/analysis/ranking.h"

/* The fastest that Hopper was seen to start blocks is one in 0.61 ns. */
#define BLOCK_START_NS 0.72
#define MANY_BLOCKS 10000
#define SHORT_KERNEL_NS 5000
#define SMALL_SHARE 0.02
#define NOISE_SECTORS 64 /* a launch's own housekeeping, as seen at L2 */
#define MIXTURE_PARTS 4

static const char *span_text(char axis, uint32_t count) {
    return format("threadIdx.%c 0-%u", axis, count - 1);
}

const char *warp_text(const uint32_t block[3]) {
    const char *text = NULL;
    uint32_t room = WARP_SIZE;
    for (int axis = 0; axis < 3 && room > 1; axis++) {
        uint32_t taken = MIN(block[axis], room);
        if (taken > 1)
            text = text ? format("%s by %s", text, span_text("xyz"[axis], taken))
                        : span_text("xyz"[axis], taken);
        if (taken < room && room % MAX(taken, 1) && volume(block) > WARP_SIZE)
            return format("32 consecutive threads, with threadIdx.x (0-%u) running fastest, so "
                          "warps begin in mid-row",
                          block[0] - 1);
        room /= MAX(taken, 1);
    }
    if (volume(block) < WARP_SIZE)
        return format("%s, with %u of its 32 lanes empty", text ? text : "a single thread",
                      WARP_SIZE - (uint32_t)volume(block));
    return text;
}

/* A full warp of distinct lanes needs as many sectors as each lane has bytes. */
static const char *widths_text(double each) {
    const char *text = "";
    if (each <= 1.005)
        return "That is a broadcast, or lanes that are few or narrow; nothing is wasted.";
    for (int width = 4; width <= 16 && width <= each * 1.005; width *= 2)
        text = format("%s%s%s for %d-byte lanes", text, *text ? ", " : "",
                      each > width * 1.005 ? format("%s efficient", percent_text(width / each))
                                           : "ideal",
                      width);
    if (!*text)
        return "That is fewer than 32 distinct 4-byte lanes need, so lanes are narrower, shared or "
               "idle, or the requests are a mixture.";
    return format("Counters do not know the access width: with all lanes active that is %s.", text);
}

static void say_l1(struct sentences *out, const struct group *group, enum op op) {
    const struct direction *direction = &directions[op];
    const struct tally *tally = group->shown;
    double each = group_sectors_per_request(group, op);
    double requests = group_per_warp(group, tally, direction->requests);
    struct site_totals traced = totals_of(group, SPACE_GLOBAL, op);
    if (isnan(each) && tally->requests_source)
        SAY(out,
            "The one-pass estimate of %s requests does not fit the sectors, as happens with "
            "generic pointers (-G) and predicated instructions. --mode exact counts them.",
            direction->name);
    if (isnan(each) || !tally->requests_source)
        return;
    const char *about = strcmp(tally->requests_source, "estimated") == 0 ? " (estimated)" : "";
    const char *text = isnan(requests)
                           ? format("A %s request%s takes %s sectors at L1.", direction->name,
                                    about, ratio_text(each))
                           : format("A warp makes %s %s request%s%s, of %s sector%s each at L1.",
                                    ratio_text(requests), direction->name, requests == 1 ? "" : "s",
                                    about, ratio_text(each), each == 1 ? "" : "s");
    if (!traced.requests)
        SAY(out, "%s %s", text, widths_text(each));
    else if (excess_of(&traced))
        SAY(out, "%s %s would do (traced).", text,
            ratio_text(ratio(traced.ideal, traced.requests)));
    else
        SAY(out, "%s That is the fewest possible (traced).", text);
}

static void say_l2(struct sentences *out, const struct group *group, enum op op) {
    const struct direction *direction = &directions[op];
    double l1 = tally_mean(group->counted, direction->sectors);
    double l2 = tally_mean(group->counted, direction->l2_sectors);
    double each = ratio(tally_sum(group->counted, direction->l2_sectors),
                        tally_sum(group->counted, direction->l2_requests));
    if (l2 > l1 * 1.1 + NOISE_SECTORS)
        SAY(out,
            "L2 saw more %s sectors than L1's global %s explain (%s against %s a launch): TMA, "
            "textures, local memory%s go there too.",
            op == OP_LOAD ? "read" : "write", direction->plural, ratio_text(l2), ratio_text(l1),
            op == OP_LOAD ? " and scattered cp.async" : " and bulk copies");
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

static void say_beyond_l2(struct sentences *out, const struct group *group, enum op op) {
    double l2 = tally_mean(group->counted, directions[op].l2_sectors);
    double dram = tally_mean(group->counted, directions[op].dram_sectors);
    double total = op == OP_STORE ? tally_mean(group->counted, L2_WRITE_SECTORS_TOTAL) : NAN;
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

static void warn_of_blind_spots(struct sentences *out, const struct group *group) {
    double launches = (double)group->traced->by_status[STATUS_MEASURED];
    bool unexplained = false;
    for (enum op op = OP_LOAD; op <= OP_STORE && group->agreement != DIFFERENT_LAUNCHES; op++) {
        double seen = (double)(totals_of(group, SPACE_GLOBAL, op).cost +
                               totals_of(group, SPACE_LOCAL, op).cost) /
                      launches;
        double l2 = tally_mean(group->counted, directions[op].l2_sectors);
        if (l2 > seen * 1.1 + NOISE_SECTORS) {
            SAY(out,
                "Blind spot: L2 %s %s sectors a launch, and the traced sites account for %s. The "
                "trace cannot see TMA or texture accesses, so its efficiency covers only part of "
                "this kernel.",
                op == OP_LOAD ? "supplied" : "received", ratio_text(l2), ratio_text(seen));
            unexplained = true;
        }
    }
    if (!unexplained && !totals_of(group, SPACE_GLOBAL, OP_LOAD).requests &&
        tally_sum(group->counted, L2_READ_SECTORS) != 0)
        SAY(out, "Blind spot: no global load was traced. If this kernel reads by TMA, texture or "
                 "constant memory, the trace cannot see it.");
}

static void warn_of_time(struct sentences *out, const struct group *group) {
    double duration = tally_mean(group->counted, DURATION_NS);
    double blocks = (double)volume(group->shape.grid);
    bool wasteful =
        excess_of(&group->spaces[SPACE_GLOBAL]) || excess_of(&group->spaces[SPACE_SHARED]);
    if (blocks >= MANY_BLOCKS && duration / blocks < BLOCK_START_NS)
        SAY(out,
            "Its time follows its number of blocks, not its sectors: %s blocks of %s in %s is "
            "about as fast as a GPU starts blocks. Give each block more to do.",
            ratio_text(blocks), counted((int64_t)volume(group->shape.block), "thread"),
            duration_text(duration));
    else if (wasteful && duration < SHORT_KERNEL_NS)
        SAY(out, "A launch takes %s, most of which any launch costs, so a fix is unlikely to pay.",
            duration_text(duration));
    else if (wasteful && group->time_share < SMALL_SHARE)
        SAY(out, "It has %s of the kernels' time, so a fix is unlikely to pay.",
            percent_text(group->time_share));
}

struct sentences group_warnings(const struct group *group) {
    struct sentences out = {0};
    if (group->traced)
        warn_of_blind_spots(&out, group);
    warn_of_time(&out, group);
    return out;
}

static void say_agreement(struct sentences *out, const struct group *group) {
    if (group->agreement == AGREE)
        SAY(out, "Traced and counted L1 sectors agree in %s.",
            group->compared == 1 ? "its one launch"
                                 : format("all %s", counted(group->compared, "launch")));
    else if (group->agreement == DISAGREE)
        SAY(out,
            "Traced and counted L1 sectors differ in %s of %s (%s against %s a launch). The runs "
            "may have had other data, or the kernel calls printf or malloc, which are not traced.",
            count_text(group->differing), counted(group->compared, "launch"),
            ratio_text(tally_mean(group->traced, LOAD_SECTORS) +
                       tally_mean(group->traced, STORE_SECTORS)),
            ratio_text(tally_mean(group->counted, LOAD_SECTORS) +
                       tally_mean(group->counted, STORE_SECTORS)));
    else if (group->agreement == DIFFERENT_LAUNCHES)
        SAY(out, "The runs launched this kernel and shape a different number of times, so its "
                 "trace and its counters are not joined.");
}

struct sentences group_narrative(const struct group *group) {
    struct sentences out = {0};
    struct sentences warnings = group_warnings(group);
    for (enum op op = OP_LOAD; op <= OP_STORE; op++) {
        if (tally_sum(group->shown, directions[op].sectors) > 0)
            say_l1(&out, group, op);
        say_l2(&out, group, op);
        say_beyond_l2(&out, group, op);
    }
    if (group->counted && !group->traced && !tally_sum(group->counted, LOAD_SECTORS) &&
        !tally_sum(group->counted, STORE_SECTORS))
        SAY(&out, "L1 counted no global load or store. Atomics, textures and TMA are not in these "
                  "counters.");
    say_agreement(&out, group);
    EACH_ITEM (warning, warnings)
        *APPEND(out) = *warning;
    return out;
}

const char *site_check(const struct site *site) {
    const struct group *group = site->group;
    if (site->row->space != SPACE_GLOBAL || site->row->op == OP_ATOMIC ||
        (group->agreement != AGREE && group->agreement != DISAGREE))
        return NULL;
    const struct direction *direction = &directions[site->row->op];
    double l1 = tally_mean(group->counted, direction->sectors);
    double traced = tally_mean(group->traced, direction->sectors);
    double reach = excess_reaching_l2(group, site->row->op);
    return format(
        "Counters, for all of the kernel's %s: %s L1 sectors a launch, %s. L2 saw %s%s",
        direction->plural, ratio_text(l1),
        l1 == traced ? "the same as traced" : format("where %s were traced", ratio_text(traced)),
        ratio_text(tally_mean(group->counted, direction->l2_sectors)),
        isnan(reach)   ? "."
        : reach < 0.25 ? format(", because L1 %s, so this excess costs less than it seems.",
                                site->row->op == OP_LOAD ? "already held the rest"
                                                         : "merged neighbouring stores")
                       : format(", so %s of the excess got that far.", percent_text(reach)));
}

const char *site_kind(const struct site_row *site) {
    const char *op = site->instruction == INSTRUCTION_ASYNC    ? "cp.async"
                     : site->instruction != INSTRUCTION_MATRIX ? op_names[site->op]
                     : site->op == OP_LOAD                     ? "ldmatrix"
                                                               : "stmatrix";
    return format("%u-byte %s%s%s", site->width,
                  site->space == SPACE_GLOBAL ? "" : space_names[site->space],
                  site->space == SPACE_GLOBAL ? "" : " ", op);
}

static const char *amount(double value, const char *noun) {
    return format("%s %s%s", ratio_text(value), noun, value == 1 ? "" : "s");
}

static const char *cost_text(const struct site_row *site, double cost, double lines) {
    return site->space == SPACE_SHARED
               ? amount(cost, "wavefront")
               : format("%s in %s", amount(cost, "sector"), amount(lines, "line"));
}

const char *site_summary(const struct site *site) {
    const struct site_totals *totals = &site->totals;
    const char *text =
        format("%s, block %s, %s: %s each", site_kind(site->row),
               size_text(site->group->shape.block), counted(totals->requests, "request"),
               cost_text(site->row, ratio(totals->cost, totals->requests),
                         ratio(totals->lines, totals->requests)));
    if (!excess_of(totals))
        return format("%s, the fewest possible.", text);
    text = format("%s, where %s would do.", text,
                  amount(ratio(totals->ideal, totals->requests),
                         site->row->space == SPACE_SHARED ? "wavefront" : "sector"));
    return site->row->space == SPACE_SHARED
               ? text
               : format("%s %s of the bytes moved are used.", text,
                        percent_text(ratio(totals->bytes, totals->cost * SECTOR_BYTES)));
}

const char *site_mixture(const struct site *site) {
    const char *text = "";
    int64_t rest = site->totals.requests;
    if (site->classes.count < 2)
        return NULL;
    for (const struct cost_class *class = site->classes.items;
         class < site->classes.items + MIN(site->classes.count, MIXTURE_PARTS); class ++) {
        text = format("%s%s%s take %u (ideal %u)", text, *text ? ", " : "",
                      percent_text(ratio(class->requests, site->totals.requests)), class->cost,
                      class->ideal);
        rest -= class->requests;
    }
    return rest ? format("Of the requests, %s, and %s are of %zu other kinds.", text,
                         percent_text(ratio(rest, site->totals.requests)),
                         site->classes.count - MIXTURE_PARTS)
                : format("Of the requests, %s.", text);
}

const char *fix_prediction(const struct site *site, const struct fix *fix) {
    return format("%s per request (predicted%s): %s in all, from %s.",
                  cost_text(site->row, fix->request_cost, fix->request_lines),
                  fix->exact ? "" : ", scaled from the rule", count_text(fix->cost),
                  count_text(site->totals.cost));
}

const char *trace_command(const struct profile *profile, const struct group *group) {
    char start[4096] = "sectorlens record --mode counters,lanes";
    if (!group->is_graph) {
        command_append(start, sizeof start, "-k");
        command_append(start, sizeof start, group->base_name);
    }
    return format("%s -- %s", start, profile->command);
}
