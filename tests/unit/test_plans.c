/* Metric plans, against the real CUPTI's host API. */
#include "tests/unit/unit.h"

#include <math.h>

#include "collector/counters/catalog.h"
#include "collector/counters/plan.h"
#include "collector/fast/metrics.h"

#define CUPTI_12_6 24 /* its API version */

static struct error error;

static struct plan *plan_for(const char *chip, enum mode mode, const char *requested) {
    struct plan *plan = plan_new(&(struct chip){chip}, mode, requested, &error);
    assert_about(error.text, plan);
    return plan;
}

static const char *metric_for(const struct plan *plan, enum figure figure) {
    for (size_t i = 0; i < plan->figure_count; i++)
        if (plan->metrics[i].figure == figure)
            return plan->metrics[i].name;
    return NULL;
}

static bool is_requested(const struct plan *plan, const char *name) {
    for (size_t i = 0; i < plan->count; i++)
        if (strcmp(plan->metrics[i].name, name) == 0)
            return plan->metrics[i].requested;
    return false;
}

static void check_one_pass(const char *chip, enum mode mode) {
    static const enum figure needed[] = {DURATION_NS, LOAD_SECTORS, STORE_SECTORS, L2_READ_SECTORS,
                                         L2_WRITE_SECTORS};
    struct plan *plan = plan_for(chip, mode, "");
    assert_about(chip, plan->config.passes == 1 && !plan->replay);
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        assert_about(chip, metric_for(plan, needed[i]));
    assert_contains(plan->names[plan->blocks_position], "ctas_launched");
    bool has_requests = metric_for(plan, LOAD_REQUESTS) && metric_for(plan, STORE_REQUESTS);
    assert_about(chip, has_requests == (mode == MODE_COUNTERS));
    assert_about(chip, has_requests == (plan->requests_source != NULL));
    plan_free(plan);
}

/* Kepler to Volta, and the Tegras of their time, such as T124. */
static bool is_before_turing(const char *chip) {
    return (chip[0] == 'G' && strchr("KMPV", chip[1])) || (chip[0] == 'T' && chip[1] != 'U');
}

TEST(every_chip_from_turing_on_takes_one_pass) {
    CUPTI_PARAMS(CUpti_Profiler_Host_GetSupportedChips_Params, list, .pPriv = NULL);
    size_t checked = 0;
    assert_int_equal(cupti.cuptiProfilerHostGetSupportedChips(&list), CUPTI_SUCCESS);
    for (size_t i = 0; i < list.numChips; i++) {
        const char *chip = list.ppChipNames[i];
        if (is_before_turing(chip))
            continue;
        check_one_pass(chip, MODE_COUNTERS);
        check_one_pass(chip, MODE_LEAN);
        checked++;
    }
    assert_true(checked >= 15);
}

/* CUPTI 12.6 has only ratios to sample, and no sums to multiply them by. */
TEST(every_chip_family_can_be_sampled) {
    static const char *const chips[] = {"TU104", "GA100", "GA102", "AD102",
                                        "GH100", "GB100", "GB202"};
    static const enum count needed[] = {COUNT_BLOCKS,    COUNT_L1_LOADS,   COUNT_L2_READS,
                                        COUNT_L2_WRITES, COUNT_DRAM_READS, COUNT_DRAM_WRITES};
    for (size_t i = 0; i < COUNT_OF(chips); i++) {
        struct sampled_metrics metrics;
        bool chosen = metrics_choose(&metrics, (struct chip){chips[i]}, &error);
        assert_about(chips[i], chosen == (cupti.version > CUPTI_12_6));
        for (size_t j = 0; chosen && j < COUNT_OF(needed); j++)
            assert_about(chips[i], metrics.formulas[needed[j]].known && metrics.config.passes == 1);
        configuration_forget(&metrics.config);
    }
}

TEST(a_share_of_a_sum_is_a_whole_count) {
    const struct formula share = {.known = true, .sum = 0, .share = 1};
    assert_int_equal(formula_value(&share, (double[]){3000001, 1000000 / 3000001.0}), 1000000);
    assert_int_equal(formula_value(&share, (double[]){0, NAN}), 0);
    assert_true(formula_value(&share, (double[]){NAN, NAN}) == UNKNOWN);
}

TEST(hopper_has_every_figure) {
    struct plan *plan = plan_for("GH100", MODE_COUNTERS, "");
    assert_int_equal(plan->figure_count, L1_OTHER_SECTORS);
    plan_free(plan);
}

TEST(the_time_model_gives_way_to_a_requested_metric) {
    struct plan *plan = plan_for("GH100", MODE_COUNTERS, "lts__t_sectors_op_red.sum");
    assert_true(!plan->replay && is_requested(plan, "lts__t_sectors_op_red.sum"));
    assert_null(metric_for(plan, L2_SECTORS));
    plan_free(plan);
}

TEST(gb202_spells_dram_its_own_way) {
    CUpti_Profiler_Host_Object *host = catalog_open(&(struct chip){"GB202"}, NULL);
    if (!host)
        skip();
    catalog_close(host);
    struct plan *plan = plan_for("GB202", MODE_LEAN, "dram_write_transactions");
    assert_string_equal(metric_for(plan, DRAM_READ_SECTORS), "dram__sectors_op_read.sum");
    assert_true(is_requested(plan, "dram__sectors_op_write.sum"));
    plan_free(plan);
}

TEST(several_passes_mean_replay_and_true_requests) {
    struct plan *plans[] = {
        plan_for("GH100", MODE_LEAN, "global_load_requests,global_store_requests"),
        plan_for("TU104", MODE_EXACT, "")};
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        assert_true(plans[i]->replay && plans[i]->config.passes > 1);
        assert_string_equal(plans[i]->requests_source, "counted");
        assert_contains(metric_for(plans[i], STORE_REQUESTS), "l1tex__t_requests");
        plan_free(plans[i]);
    }
}

TEST(every_older_name_is_known) {
    char list[2048] = "";
    char *end = list;
    for (size_t i = 0; i < older_name_count; i++)
        end = stpcpy(stpcpy(end, older_names[i].name), ",");
    struct plan *plan = plan_for("GH100", MODE_COUNTERS, list);
    for (size_t i = 0; i < older_name_count; i++) {
        const char *cursor = older_names[i].today;
        for (struct slice today; next_item(&cursor, ",", &today);) {
            snprintf(list, sizeof list, "%.*s", (int)today.length, today.text);
            assert_about(list, is_requested(plan, list));
        }
    }
    plan_free(plan);
}

TEST(case_separators_and_suffixes_are_forgiven) {
    struct plan *plan = plan_for("GH100", MODE_LEAN,
                                 " GST_Transactions;DRAM__sectors_read.SUM,,\r\n"
                                 "lts__t_sectors_op_write Launch__Thread_Count gst_transactions");
    size_t requested = 0;
    for (size_t i = 0; i < plan->count; i++)
        requested += plan->metrics[i].requested;
    assert_int_equal(requested, 3);
    assert_true(is_requested(plan, "lts__t_sectors_op_write.sum") && plan->thread_count &&
                !plan->replay);
    plan_free(plan);
}

TEST(unknown_names_are_refused_with_the_nearest) {
    assert_null(plan_new(&(struct chip){"GH100"}, MODE_LEAN, "dram__sector_read.sum", &error));
    assert_contains(error.text, "'dram__sector_read.sum'; the nearest are dram__sectors_read.sum");
    assert_null(plan_new(&(struct chip){"GH100"}, MODE_LEAN, "gld_transaction", &error));
    assert_contains(error.text, "the nearest are gld_transactions");
    assert_null(plan_new(&(struct chip){"XY999"}, MODE_LEAN, "", &error));
    assert_contains(error.text, "does not know the chip 'XY999' (CUPTI_ERROR_");
}

/* An argument is a pattern for the tests to run. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_chip_from_turing_on_takes_one_pass),
        cmocka_unit_test(every_chip_family_can_be_sampled),
        cmocka_unit_test(a_share_of_a_sum_is_a_whole_count),
        cmocka_unit_test(hopper_has_every_figure),
        cmocka_unit_test(the_time_model_gives_way_to_a_requested_metric),
        cmocka_unit_test(gb202_spells_dram_its_own_way),
        cmocka_unit_test(several_passes_mean_replay_and_true_requests),
        cmocka_unit_test(every_older_name_is_known),
        cmocka_unit_test(case_separators_and_suffixes_are_forgiven),
        cmocka_unit_test(unknown_names_are_refused_with_the_nearest),
    };
    if (!cupti_load(&error)) {
        puts(error.text);
        return SKIPPED;
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
