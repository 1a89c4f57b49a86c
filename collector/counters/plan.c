#include "collector/counters/plan.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define L1(what, memory, op) "l1tex__t_" what "_pipe_lsu_mem_" memory "_op_" op ".sum"
#define EXECUTED(op) "smsp__inst_executed_op_" op "_pred_on_any.sum"

enum group { ALWAYS = 1, ESTIMATES = 2, COUNTS = 4, EXACT_ONLY = 8, TIME_MODEL = 16 };

/* In order of importance: where a chip cannot count them all in one pass, later ones give way. */
static const struct {
    const char *name;
    enum figure figure;
    enum group group;
} standard[] = {
    {"gpu__time_duration.sum", DURATION_NS, ALWAYS},
    {L1("sectors", "global", "ld"), LOAD_SECTORS, ALWAYS},
    {L1("sectors", "global", "st"), STORE_SECTORS, ALWAYS},
    {EXECUTED("global_ld"), LOAD_REQUESTS, ESTIMATES},
    {EXECUTED("global_st"), STORE_REQUESTS, ESTIMATES},
    {EXECUTED("ldgsts"), ASYNC_REQUESTS, ESTIMATES},
    {L1("requests", "global", "ld"), LOAD_REQUESTS, COUNTS},
    {L1("requests", "global", "st"), STORE_REQUESTS, COUNTS},
    {"lts__t_sectors_srcunit_tex_op_read.sum", L2_READ_SECTORS, ALWAYS},
    {"lts__t_sectors_srcunit_tex_op_write.sum", L2_WRITE_SECTORS, ALWAYS},
    {"lts__t_requests_srcunit_tex_op_read.sum", L2_READ_REQUESTS, ALWAYS},
    {"lts__t_requests_srcunit_tex_op_write.sum", L2_WRITE_REQUESTS, ALWAYS},
    {"dram__sectors_read.sum", DRAM_READ_SECTORS, ALWAYS},
    {"dram__sectors_write.sum", DRAM_WRITE_SECTORS, ALWAYS},
    {"lts__t_sectors_op_write.sum", L2_WRITE_SECTORS_TOTAL, ALWAYS},
    {"l1tex__data_pipe_lsu_wavefronts.sum", L1_WAVEFRONTS, TIME_MODEL},
    {"smsp__inst_executed.sum", INSTRUCTIONS, TIME_MODEL},
    {"sm__cycles_elapsed.max", SM_CYCLES, TIME_MODEL},
    {"sm__cycles_active.sum", SM_ACTIVE_CYCLES, TIME_MODEL},
    {"sm__warps_active.sum", WARP_CYCLES, TIME_MODEL},
    {"lts__d_atomic_input_cycles_active.max", L2_ATOMIC_CYCLES, TIME_MODEL},
    {"lts__t_sectors_srcunit_tex.sum", L2_SECTORS, TIME_MODEL},
    {L1("sectors", "global", "atom"), NO_FIGURE, EXACT_ONLY},
    {L1("sectors", "global", "red"), NO_FIGURE, EXACT_ONLY},
    {L1("sectors", "local", "ld"), NO_FIGURE, EXACT_ONLY},
    {L1("sectors", "local", "st"), NO_FIGURE, EXACT_ONLY},
    {"l1tex__t_sectors_pipe_tex_mem_texture.sum", NO_FIGURE, EXACT_ONLY},
    {"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum", NO_FIGURE, EXACT_ONLY},
    {"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum", NO_FIGURE, EXACT_ONLY},
};

const char *standard_metric(enum figure figure) {
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        if (standard[i].figure == figure)
            return standard[i].name;
    return NULL;
}

static void list_names(struct plan *plan) {
    plan->blocks_position = plan->name_count = plan->count;
    for (size_t i = 0; i < plan->count; i++) {
        plan->names[i] = plan->metrics[i].name;
        if (strcmp(plan->names[i], plan->blocks_metric) == 0)
            plan->blocks_position = i;
    }
    if (plan->blocks_position == plan->count)
        plan->names[plan->name_count++] = plan->blocks_metric;
}

/* Builds the configuration for the plan's metrics. Returns its passes, or 0 if a name is unknown.
 */
static size_t configure(struct plan *plan) {
    list_names(plan);
    return catalog_configure(&plan->config, &plan->chip, plan->names, plan->name_count);
}

/* Adds the metric if the chip has it and the plan then takes at most `most_passes`. */
static struct planned_metric *try_add(struct plan *plan, const char *name, const char *suffix,
                                      size_t most_passes) {
    struct planned_metric *metric = &plan->metrics[plan->count];
    *metric = (struct planned_metric){.figure = NO_FIGURE};
    snprintf(metric->name, sizeof metric->name, "%s%s", name, suffix);
    for (size_t i = 0; i < plan->count; i++)
        if (strcmp(plan->metrics[i].name, metric->name) == 0)
            return &plan->metrics[i];
    plan->count++;
    size_t passes = configure(plan);
    if (passes && passes <= most_passes)
        return metric;
    plan->count--;
    return NULL;
}

/* Some chips spell dram__sectors_read as dram__sectors_op_read. */
static struct planned_metric *add_any_spelling(struct plan *plan, const char *name,
                                               size_t most_passes) {
    static const char dram[] = "dram__sectors_";
    struct planned_metric *metric = try_add(plan, name, "", most_passes);
    if (!metric && strncmp(name, dram, strlen(dram)) == 0)
        metric = try_add(plan, "dram__sectors_op_", name + strlen(dram), most_passes);
    return metric;
}

static void add_standard(struct plan *plan, unsigned groups, size_t most_passes) {
    plan->count = plan->figure_count = 0;
    for (size_t i = 0; i < COUNT_OF(standard); i++) {
        struct planned_metric *metric = standard[i].group & groups
                                            ? add_any_spelling(plan, standard[i].name, most_passes)
                                            : NULL;
        if (metric)
            metric->figure = standard[i].figure;
        plan->figure_count += metric && metric->figure != NO_FIGURE;
    }
    plan->requests_source = groups & COUNTS ? "counted" : groups & ESTIMATES ? "estimated" : NULL;
}

static bool add_named(struct plan *plan, struct slice given, struct error *error) {
    static const char *const suffixes[] = {".sum", ".ratio", ".avg.pct_of_peak_sustained_elapsed"};
    char name[MAX_METRIC_NAME];
    if (plan->count >= MAX_METRICS - 1)
        return fail(error, "--metrics makes more than %d metrics", MAX_METRICS - 1);
    snprintf(name, sizeof name, "%.*s", (int)MIN(given.length, sizeof name), given.text);
    struct planned_metric *metric = add_any_spelling(plan, name, SIZE_MAX);
    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    metric = metric ? metric : add_any_spelling(plan, name, SIZE_MAX);
    for (size_t i = 0; !metric && i < COUNT_OF(suffixes); i++)
        metric = try_add(plan, name, suffixes[i], SIZE_MAX);
    if (!metric)
        return catalog_refuse(&plan->chip, name, error);
    metric->requested = true;
    return true;
}

static bool add_requested(struct plan *plan, const char *list, struct error *error) {
    for (struct slice given; next_item(&list, ",; \t\r\n", &given);) {
        size_t older = 0;
        while (older < older_name_count && !slice_is(given, older_names[older].name))
            older++;
        if (slice_is(given, THREAD_COUNT_METRIC))
            plan->thread_count = true;
        else if (older < older_name_count ? !add_requested(plan, older_names[older].today, error)
                                          : !add_named(plan, given, error))
            return false;
    }
    return true;
}

/* The first costs nothing; any counter in the SM makes each launch slower to measure. */
static bool choose_blocks_metric(struct plan *plan, struct error *error) {
    static const char *const candidates[] = {"gr__ctas_launched.sum", "sm__ctas_launched.sum"};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        plan->blocks_metric = candidates[i];
        if (configure(plan))
            return true;
    }
    return fail(error, "CUPTI has no counter of blocks for %s", plan->chip.name);
}

/* The time model's counters give way to requested ones, rather than make kernels replay. */
static bool choose(struct plan *plan, enum mode mode, const char *requested, struct error *error) {
    static const unsigned one_pass_groups[MODE_COUNT][3] = {
        [MODE_COUNTERS] = {ALWAYS | ESTIMATES | TIME_MODEL, ALWAYS | ESTIMATES},
        [MODE_LEAN] = {ALWAYS}};
    for (const unsigned *groups = one_pass_groups[mode]; *groups; groups++) {
        add_standard(plan, *groups, 1);
        if (!add_requested(plan, requested, error))
            return false;
        if (configure(plan) == 1)
            return true;
    }
    /* Once kernels are replayed, the true request counts cost little more. */
    plan->replay = true;
    add_standard(plan, ALWAYS | COUNTS | (mode == MODE_EXACT ? EXACT_ONLY : 0), SIZE_MAX);
    return add_requested(plan, requested, error) &&
           (configure(plan) || fail(error, "CUPTI has no sector counters for %s", plan->chip.name));
}

struct plan *plan_new(const struct chip *chip, enum mode mode, const char *requested,
                      struct error *error) {
    struct plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        fail(error, "out of memory");
        return NULL;
    }
    plan->chip = *chip;
    plan->config.host = catalog_open(chip, error);
    if (plan->config.host && choose_blocks_metric(plan, error) &&
        choose(plan, mode, requested, error))
        return plan;
    plan_free(plan);
    return NULL;
}

void plan_free(struct plan *plan) {
    if (plan)
        configuration_forget(&plan->config);
    free(plan);
}
