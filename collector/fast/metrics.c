#include "collector/fast/metrics.h"

#include <math.h>
#include <string.h>

#define L1_SECTORS "l1tex__t_sectors.sum"
#define L2_SECTORS "lts__t_sectors.sum"

/* In order of importance; of the ways to one count, the first that fits is taken. Some counters can
 * be sampled only as their share of a larger one, and the product of the two is still whole. */
static const struct recipe {
    enum count count;
    const char *sum, *share;
} recipes[] = {
    {COUNT_BLOCKS, "gr__ctas_launched.sum"},
    {COUNT_BLOCKS, "gr__ctas_launched_realtime.sum"},
    {COUNT_BLOCKS, "sm__ctas_launched.sum"},
    {COUNT_L1_LOADS, "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"},
    {COUNT_L1_LOADS, L1_SECTORS, "l1tex__average_t_sector_pipe_lsu_mem_global_op_ld.ratio"},
    {COUNT_L2_WRITES, L2_SECTORS, "lts__average_t_sector_srcunit_tex_op_write.ratio"},
    {COUNT_L2_READS, L2_SECTORS, "lts__average_t_sector_srcunit_tex_op_read.ratio"},
    {COUNT_SWITCHES, "gpu__gr_cycles_active_cmd_ctxsw.sum"},
    {COUNT_L1_STORES, "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"},
    {COUNT_L1_STORES, L1_SECTORS, "l1tex__average_t_sector_pipe_lsu_mem_global_op_st.ratio"},
    {COUNT_L1, L1_SECTORS},
    {COUNT_DRAM_READS, "dram__sectors_read.sum"},
    {COUNT_DRAM_READS, "dram__sectors_op_read.sum"},
    {COUNT_DRAM_WRITES, "dram__sectors_write.sum"},
    {COUNT_DRAM_WRITES, "dram__sectors_op_write.sum"},
    {COUNT_LAUNCHES, "gr__dispatch_count.sum"},
    {COUNT_L2, "lts__t_sectors_srcunit_tex.sum"},
};

static size_t add_name(struct sampled_metrics *metrics, const char *name) {
    for (size_t i = 0; i < metrics->name_count; i++)
        if (strcmp(metrics->names[i], name) == 0)
            return i;
    metrics->names[metrics->name_count] = name;
    return metrics->name_count++;
}

static bool fits(struct sampled_metrics *metrics, const struct chip *chip) {
    return catalog_configure(&metrics->config, chip, metrics->names, metrics->name_count) == 1;
}

static void try_formula(struct sampled_metrics *metrics, const struct chip *chip,
                        struct formula *formula, const char *sum, const char *share) {
    size_t before = metrics->name_count;
    if (formula->known)
        return;
    formula->sum = add_name(metrics, sum);
    formula->share = share ? add_name(metrics, share) : SIZE_MAX;
    formula->known = fits(metrics, chip);
    if (!formula->known)
        metrics->name_count = before;
}

bool metrics_choose(struct sampled_metrics *metrics, struct chip chip, struct error *error) {
    chip.profiler = CUPTI_PROFILER_TYPE_PM_SAMPLING;
    *metrics = (struct sampled_metrics){.config.host = catalog_open(&chip, error)};
    if (!metrics->config.host)
        return false;
    for (const struct recipe *recipe = recipes; recipe < recipes + COUNT_OF(recipes); recipe++)
        try_formula(metrics, &chip, &metrics->formulas[recipe->count], recipe->sum, recipe->share);
    try_formula(metrics, &chip, &metrics->end_time, "gpu__time_end.sum", NULL);
    if (metrics->formulas[COUNT_BLOCKS].known && metrics->formulas[COUNT_L2_WRITES].known &&
        fits(metrics, &chip))
        return true;
    configuration_forget(&metrics->config);
    return fail(error, "%s cannot sample sectors on %s", cupti.path, chip.name);
}

/* A share of nothing is NaN, and stands for 0. */
int64_t formula_value(const struct formula *formula, const double *values) {
    if (!formula->known)
        return UNKNOWN;
    double count = values[formula->sum];
    if (formula->share != SIZE_MAX && count > 0)
        count *= values[formula->share];
    return count >= 0 && count < (double)INT64_MAX ? llround(count) : UNKNOWN;
}
