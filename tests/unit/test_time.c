/* The time model on launches that are built by hand. Durations, counters and true speed-ups are
 * those of the gallery's pair of the same name on an H200. */
#include "tests/unit/unit.h"

#include <math.h>

#include "tools/wording/time.h"

#define MEGA (INT64_C(1) << 20)
#define MOST_SITES 32

#define assert_near(value, wanted, factor)                                                         \
    assert_about(format("%g", value),                                                              \
                 (value) < (wanted) * (factor) && (value) > (wanted) / (factor))

static const struct device_row h200 = {
    .name = "NVIDIA H200",
    .compute_capability = "9.0",
    .multiprocessors = 132,
    .l2_bytes = 60 * MEGA,
    .sm_clock_khz = 1980000,
    .memory_clock_khz = 3201000,
    .memory_bus_bits = 6016,
};

static struct traced_launch traced(uint32_t blocks, uint32_t threads) {
    return (struct traced_launch){.shape = {{blocks, 1, 1}, {threads, 1, 1}},
                                  .sites = allocate(MOST_SITES, sizeof(struct traced_site))};
}

/* What each request of a site has. */
struct each_request {
    int64_t lanes, cost, lines;
};
static const struct each_request coalesced = {32, 4, 1}, spread = {32, 32, 32},
                                 one_lane = {1, 1, 1};

/* Adds a site of 4-byte lanes, after the others in the code. Sites of one op share a line and an
 * array of `bytes`. */
static void add(struct traced_launch *launch, enum space space, enum op op, int64_t requests,
                struct each_request each, int64_t bytes) {
    struct site_row *row = allocate(1, sizeof *row);
    *row = (struct site_row){.file = "kernel.cu",
                             .line = op + 1,
                             .pc = 16 * (uint32_t)launch->site_count,
                             .width = 4,
                             .space = space,
                             .op = op};
    const uint64_t start = (uint64_t)(op + 1) << 40;
    launch->sites[launch->site_count++] = (struct traced_site){
        .site = row,
        .totals = {.requests = requests,
                   .lanes = requests * each.lanes,
                   .bytes = requests * each.lanes * 4,
                   .cost = requests * each.cost,
                   .ideal = requests * (space == SPACE_SHARED ? 1 : howmany(each.lanes, 8)),
                   .lines = requests * each.lines},
        .has_range = true,
        .lowest = start,
        .highest = start + (uint64_t)bytes - 4,
    };
}

static struct timed_launch timed(struct traced_launch launch, double microseconds) {
    struct timed_launch result = {.device = &h200,
                                  .traced = launch,
                                  .registers = UNKNOWN,
                                  .local_bytes = UNKNOWN,
                                  .shared_bytes = UNKNOWN};
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        result.figures[figure] = NAN;
    result.figures[DURATION_NS] = 1000 * microseconds;
    return result;
}

/* One element a thread, or several in a loop. */
static struct traced_launch copy(uint32_t blocks, uint32_t threads, int64_t floats) {
    struct traced_launch launch = traced(blocks, threads);
    add(&launch, SPACE_GLOBAL, OP_LOAD, floats / 32, coalesced, 4 * floats);
    add(&launch, SPACE_GLOBAL, OP_STORE, floats / 32, coalesced, 4 * floats);
    return launch;
}

static struct timed_launch row_sum(void) {
    struct traced_launch launch = traced(128, 256);
    for (int unrolled = 0; unrolled < 16; unrolled++)
        add(&launch, SPACE_GLOBAL, OP_LOAD, 32768, spread, 64 * MEGA);
    add(&launch, SPACE_GLOBAL, OP_STORE, 1024, coalesced, 131072);
    struct timed_launch result = timed(launch, 69.3);
    result.figures[INSTRUCTIONS] = 1284e3;
    result.figures[L1_WAVEFRONTS] = 16780e3;
    result.figures[L2_READ_SECTORS] = result.figures[L2_READ_REQUESTS] = 2097e3;
    result.figures[L2_WRITE_SECTORS] = 4096;
    result.figures[DRAM_READ_SECTORS] = 2097e3;
    result.figures[DRAM_WRITE_SECTORS] = 5e3;
    return result;
}

static struct traced_launch row_sum_by_warps(void) {
    struct traced_launch launch = traced(4096, 256);
    add(&launch, SPACE_GLOBAL, OP_LOAD, MEGA / 2, coalesced, 64 * MEGA);
    add(&launch, SPACE_GLOBAL, OP_STORE, 32768, one_lane, 131072);
    return launch;
}

static struct time_prediction after_grid_fix(const struct timed_launch *launch,
                                             const struct grid_fix *fix) {
    const struct traced_launch after = with_grid_fix(&launch->traced, fix);
    return time_predict(launch, &after);
}

TEST(excess_that_l1_absorbs_still_costs_its_wavefronts) {
    const struct timed_launch slow = row_sum();
    const struct traced_launch after = row_sum_by_warps();
    const struct time_account account = time_account(&slow);
    const struct time_prediction prediction = time_predict(&slow, &after);
    assert_int_equal(account.limiter, LIMITER_L1);
    assert_true(account.explained && account.calibrated);
    assert_string_equal(bandwidth_text(&account),
                        "971 GB/s to and from DRAM, 20% of the card's peak");
    assert_near(prediction.speedup, 3.9, 1.15);
    assert_near(prediction.ns, 17800, 1.15);
    assert_int_equal(prediction.limiter, LIMITER_DRAM);
    assert_true(prediction.pays && !prediction.is_range);
    assert_int_equal(time_grid_fix(&slow).change, GRID_KEEP);
}

TEST(a_trace_and_a_duration_are_enough) {
    const struct timed_launch slow = timed(row_sum().traced, 69.3);
    const struct traced_launch after = row_sum_by_warps();
    const struct time_account account = time_account(&slow);
    assert_int_equal(account.limiter, LIMITER_L1);
    assert_null(bandwidth_text(&account));
    assert_near(time_predict(&slow, &after).speedup, 3.9, 1.15);
}

TEST(counters_alone_name_the_limiter) {
    struct timed_launch slow = row_sum();
    slow.traced.site_count = 0;
    assert_int_equal(time_account(&slow).limiter, LIMITER_L1);
    assert_true(time_account(&slow).explained);
}

TEST(nothing_is_predicted_without_a_duration_a_device_or_a_shape) {
    const struct traced_launch after = row_sum_by_warps();
    struct timed_launch launches[] = {row_sum(), row_sum(), row_sum()};
    launches[0].figures[DURATION_NS] = NAN;
    launches[1].device = NULL;
    launches[2].traced.shape = (struct shape){0};
    for (size_t i = 0; i < COUNT_OF(launches); i++) {
        const struct time_prediction prediction = time_predict(&launches[i], &after);
        const struct time_account account = time_account(&launches[i]);
        assert_true(isnan(prediction.speedup) && isnan(prediction.ns) && !prediction.pays);
        assert_null(speedup_text(&prediction));
        assert_int_equal(account.limiter, LIMITER_UNKNOWN);
        assert_int_equal(time_notes(&launches[i], &account).count, 0);
    }
}

TEST(time_that_the_counts_miss_gives_a_range_and_no_promise) {
    struct timed_launch slow = row_sum();
    slow.figures[DURATION_NS] *= 10;
    const struct traced_launch after = row_sum_by_warps();
    const struct time_account account = time_account(&slow);
    const struct time_prediction prediction = time_predict(&slow, &after);
    assert_int_equal(account.limiter, LIMITER_UNKNOWN);
    assert_false(account.explained || prediction.pays);
    assert_contains(time_notes(&slow, &account).items[0], "a launch takes 693 µs");
    assert_contains(speedup_text(&prediction), "From no gain to 3.");
}

TEST(the_rates_are_the_recorded_devices) {
    struct device_row slower = h200;
    slower.memory_bus_bits /= 2;
    strcpy(slower.compute_capability, "8.9");
    struct timed_launch slow = row_sum();
    slow.device = &slower;
    const struct traced_launch after = row_sum_by_warps();
    assert_false(time_account(&slow).calibrated);
    assert_near(time_account(&slow).share_of_peak, 0.4, 1.02);
    assert_near(time_predict(&slow, &after).ns, 33500, 1.05);
    slower.memory_bus_bits = 0;
    assert_true(isnan(time_account(&slow).share_of_peak));
}

TEST(an_offset_of_one_element_is_not_worth_fixing) {
    const struct traced_launch after = copy(65536, 256, 16 * MEGA);
    struct timed_launch slow = timed(copy(65536, 256, 16 * MEGA), 52.3);
    slow.traced.sites[0].totals.cost = 5 * MEGA / 2;
    slow.traced.sites[0].totals.lines = MEGA;
    const struct time_prediction prediction = time_predict(&slow, &after);
    assert_near(prediction.speedup, 1.03, 1.1);
    assert_string_equal(speedup_text(&prediction), "Gains under 15% (roughly predicted).");
}

TEST(much_arithmetic_hides_a_stride) {
    const struct traced_launch after = copy(8192, 256, 2 * MEGA);
    struct timed_launch slow = timed(traced(8192, 256), 82.1);
    add(&slow.traced, SPACE_GLOBAL, OP_LOAD, 65536, (struct each_request){32, 32, 8}, 64 * MEGA);
    add(&slow.traced, SPACE_GLOBAL, OP_STORE, 65536, coalesced, 8 * MEGA);
    slow.figures[INSTRUCTIONS] = 80282e3;
    assert_int_equal(time_account(&slow).limiter, LIMITER_ISSUE);
    assert_near(time_predict(&slow, &after).speedup, 1.01, 1.05);
}

TEST(float_total_waits_for_one_address) {
    struct timed_launch slow = timed(traced(1024, 256), 461.9);
    struct traced_launch after = traced(1024, 256);
    add(&slow.traced, SPACE_GLOBAL, OP_LOAD, 8192, coalesced, MEGA);
    add(&slow.traced, SPACE_GLOBAL, OP_ATOMIC, 8192, (struct each_request){32, 32, 1}, 4);
    add(&after, SPACE_GLOBAL, OP_LOAD, 8192, coalesced, MEGA);
    add(&after, SPACE_GLOBAL, OP_ATOMIC, 8192, one_lane, 4);
    assert_int_equal(time_account(&slow).limiter, LIMITER_ATOMICS);
    assert_true(time_account(&slow).explained);
    assert_near(time_predict(&slow, &after).speedup, 28.7, 1.1);
}

TEST(three_blocks_need_more) {
    const struct timed_launch slow = timed(copy(3, 256, MEGA / 4), 58.1);
    const struct time_account account = time_account(&slow);
    const struct grid_fix fix = time_grid_fix(&slow);
    assert_int_equal(account.limiter, LIMITER_PARALLELISM);
    assert_string_equal(time_notes(&slow, &account).items[0],
                        "With 3 blocks, 129 of the GPU's 132 SMs have nothing to do.");
    assert_string_equal(grid_fix_kind(&fix), "more_blocks");
    assert_contains(grid_fix_text(&slow, &fix), "Launch 1,023 blocks of 256 threads in place of 3");
    assert_near(after_grid_fix(&slow, &fix).speedup, 22.3, 1.15);
}

TEST(registers_bound_the_blocks_that_fill_the_gpu) {
    struct timed_launch slow = timed(copy(3, 256, MEGA), 230);
    assert_int_equal(time_grid_fix(&slow).shape.grid[0], 132 * 8);
    slow.registers = 128;
    assert_int_equal(time_grid_fix(&slow).shape.grid[0], 132 * 2);
    slow.has_recurrence = true;
    assert_int_equal(time_grid_fix(&slow).change, GRID_KEEP);
}

TEST(large_blocks_without_a_loop_are_split) {
    struct timed_launch slow = timed(copy(16, 1024, 16384), 42);
    slow.figures[INSTRUCTIONS] = 512 * 10000;
    const struct grid_fix fix = time_grid_fix(&slow);
    assert_int_equal(fix.change, GRID_MORE_BLOCKS);
    assert_contains(grid_fix_text(&slow, &fix), "the same threads as 256 blocks of 64 threads");
}

TEST(lanes_that_data_switch_off_are_no_reason_for_other_blocks) {
    struct timed_launch slow = timed(traced(524288, 32), 317.1);
    add(&slow.traced, SPACE_GLOBAL, OP_LOAD, 524288, (struct each_request){8, 1, 1}, 16 * MEGA);
    slow.traced.sites->samples = &(struct sample_row){.active = 0x0000ff00};
    slow.traced.sites->sample_count = 1;
    assert_int_equal(time_grid_fix(&slow).threads, 8);
    slow.traced.sites->samples->active = 0x10421133;
    assert_int_equal(time_grid_fix(&slow).threads, 32);
}

TEST(blocks_that_end_early_leave_their_sms_idle) {
    struct timed_launch launch = timed(copy(24, 256, 16 * MEGA), 800);
    launch.figures[SM_CYCLES] = 800 * 1980;
    launch.figures[SM_ACTIVE_CYCLES] = 24 * launch.figures[SM_CYCLES];
    const double even = time_account(&launch).modelled_ns;
    launch.figures[SM_ACTIVE_CYCLES] /= 2;
    assert_near(time_account(&launch).modelled_ns, 2 * even, 1.1);
}

TEST(block_per_row_needs_fewer) {
    struct timed_launch slow = timed(traced(524288, 32), 317.1);
    add(&slow.traced, SPACE_GLOBAL, OP_LOAD, 524288, (struct each_request){8, 1, 1}, 16 * MEGA);
    add(&slow.traced, SPACE_GLOBAL, OP_STORE, 524288, (struct each_request){8, 1, 1}, 16 * MEGA);
    const struct grid_fix fix = time_grid_fix(&slow);
    assert_int_equal(time_account(&slow).limiter, LIMITER_BLOCK_STARTS);
    assert_contains(grid_fix_text(&slow, &fix), "work for only 8 threads");
    assert_int_equal(fix.shape.grid[0], 16384);
    assert_int_equal(with_grid_fix(&slow.traced, &fix).sites[0].totals.requests, 131072);
    assert_near(after_grid_fix(&slow, &fix).speedup, 25.8, 1.15);
    slow.figures[DURATION_NS] = NAN;
    assert_int_equal(time_grid_fix(&slow).change, GRID_FEWER_BLOCKS);
}

TEST(sound_grids_are_left_alone) {
    const struct timed_launch sound[] = {
        timed(copy(65536, 256, 16 * MEGA), 50.7),
        timed(copy(1056, 256, 16 * MEGA), 45.3),
        timed(copy(64, 256, 16384), 2),
        timed(copy(1, 32, 32), 1.6),
    };
    for (size_t i = 0; i < COUNT_OF(sound); i++)
        assert_int_equal(time_grid_fix(&sound[i]).change, GRID_KEEP);
    assert_int_equal(time_account(&sound[1]).limiter, LIMITER_DRAM);
    assert_int_equal(time_account(&sound[3]).limiter, LIMITER_LAUNCH);
}

static struct traced_launch random_launch(uint64_t *seed) {
    struct traced_launch launch =
        traced(1U << random_below(seed, 20), 1 + (uint32_t)random_below(seed, 1024));
    for (uint64_t sites = 1 + random_below(seed, 6); sites > 0; sites--) {
        struct each_request each = {.lanes = 1 + (int64_t)random_below(seed, 32)};
        each.cost = 1 + (int64_t)random_below(seed, (uint64_t)each.lanes);
        each.lines = howmany(each.cost, 1 + (int64_t)random_below(seed, 4));
        add(&launch, (enum space)random_below(seed, 3), (enum op)random_below(seed, 3),
            INT64_C(1) << random_below(seed, 24), each, INT64_C(4) << random_below(seed, 28));
    }
    return launch;
}

TEST(any_launch_gets_a_finite_answer_and_no_change_gains_nothing) {
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct timed_launch launch = timed(random_launch(&seed), 1);
        const struct traced_launch other = random_launch(&seed);
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            if (figure != SM_CYCLES && random_below(&seed, 2))
                launch.figures[figure] =
                    (double)(UINT64_C(1) << random_below(&seed, 26)) - (figure != DURATION_NS);
        const struct time_prediction changed = time_predict(&launch, &other);
        const char *which = format("round %d", round);
        assert_about(which, isfinite(changed.speedup) && changed.speedup > 0);
        assert_about(which, changed.least <= changed.speedup && changed.speedup <= changed.most);
        assert_about(which, fabs(time_predict(&launch, &launch.traced).speedup - 1) < 1e-6);
        const struct grid_fix fix = time_grid_fix(&launch);
        assert_about(which, fix.change == GRID_KEEP || after_grid_fix(&launch, &fix).pays);
    }
}

TEST(speedups_are_given_to_two_digits) {
    const struct {
        struct time_prediction prediction;
        const char *text;
    } cases[] = {
        {{.speedup = 3.71, .pays = true}, "About 3.7x faster (predicted)."},
        {{.speedup = 9.97, .pays = true}, "About 10x faster (predicted)."},
        {{.speedup = 1234, .pays = true}, "About 1,200x faster (predicted)."},
        {{.speedup = 0.5}, "About 2.0x slower (predicted)."},
        {{.speedup = 17, .least = 7.3, .most = 17, .is_range = true, .pays = true},
         "From 7.3x to 17x faster (predicted)."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(speedup_text(&cases[i].prediction), cases[i].text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(excess_that_l1_absorbs_still_costs_its_wavefronts),
        cmocka_unit_test(a_trace_and_a_duration_are_enough),
        cmocka_unit_test(counters_alone_name_the_limiter),
        cmocka_unit_test(nothing_is_predicted_without_a_duration_a_device_or_a_shape),
        cmocka_unit_test(time_that_the_counts_miss_gives_a_range_and_no_promise),
        cmocka_unit_test(the_rates_are_the_recorded_devices),
        cmocka_unit_test(an_offset_of_one_element_is_not_worth_fixing),
        cmocka_unit_test(much_arithmetic_hides_a_stride),
        cmocka_unit_test(float_total_waits_for_one_address),
        cmocka_unit_test(three_blocks_need_more),
        cmocka_unit_test(registers_bound_the_blocks_that_fill_the_gpu),
        cmocka_unit_test(large_blocks_without_a_loop_are_split),
        cmocka_unit_test(lanes_that_data_switch_off_are_no_reason_for_other_blocks),
        cmocka_unit_test(blocks_that_end_early_leave_their_sms_idle),
        cmocka_unit_test(block_per_row_needs_fewer),
        cmocka_unit_test(sound_grids_are_left_alone),
        cmocka_unit_test(any_launch_gets_a_finite_answer_and_no_change_gains_nothing),
        cmocka_unit_test(speedups_are_given_to_two_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
