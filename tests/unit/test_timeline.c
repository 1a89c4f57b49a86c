/* A made-up GPU whose work moves known traffic, sampled and then shared out again. */
#include "tests/unit/unit.h"

#include "collector/fast/timeline.h"

#define INTERVAL INT64_C(50000)
#define MOST_WORK 400
#define MOST_SAMPLES 100000

struct work {
    struct span span;
    int64_t loads;
    int64_t known_at; /* when its span comes */
    size_t settled;
    struct group group;
};

static struct gpu {
    uint64_t seed;
    struct sample samples[MOST_SAMPLES];
    struct work work[MOST_WORK];
    size_t work_count;
    int64_t end, shared_out;
} gpu;

static int64_t below(int64_t limit) {
    return (int64_t)random_below(&gpu.seed, (uint64_t)limit);
}

static void timeline_free(struct timeline *timeline) {
    free(timeline->samples);
    free(timeline->spans);
    *timeline = (struct timeline){0};
}

static void reset(uint64_t seed) {
    memset(&gpu, 0, sizeof gpu);
    gpu.seed = seed;
    for (int64_t i = 0; i < MOST_SAMPLES; i++) {
        gpu.samples[i] = (struct sample){i * INTERVAL, (i + 1) * INTERVAL};
        gpu.samples[i].counts[COUNT_L1_STORES] = UNKNOWN;
    }
}

static int64_t *counts_at(int64_t time) {
    return gpu.samples[time / INTERVAL].counts;
}

/* Its traffic falls at its very ends and between them, by a clock that is a little off. */
static struct work *run(int64_t start, int64_t length, bool is_gap) {
    struct work *work = &gpu.work[gpu.work_count++];
    int64_t blocks = is_gap ? 1 : 1 + below(100);
    int64_t error = below(2 * CLOCK_MARGIN + 1) - CLOCK_MARGIN;
    int64_t moments[] = {start, start + below(length), start + length};
    work->span = (struct span){.start = start + error,
                               .end = start + length + error,
                               .fewest_blocks = blocks,
                               .most_blocks = blocks,
                               .stamps = 1,
                               .kind = is_gap ? SPAN_GAP : SPAN_KERNELS,
                               .owner = work};
    work->known_at = work->span.end;
    counts_at(start)[COUNT_BLOCKS] += blocks;
    counts_at(start)[COUNT_LAUNCHES]++;
    counts_at(start)[COUNT_L1]++;
    for (size_t i = 0; !is_gap && i < COUNT_OF(moments); i++) {
        int64_t loads = 1 + below(1000);
        counts_at(moments[i])[COUNT_L1_LOADS] += loads;
        counts_at(moments[i])[COUNT_L1] += loads;
        work->loads += loads;
    }
    gpu.end = MAX(gpu.end, start + length);
    return work;
}

static struct work *run_after_gap(int64_t length) {
    run(gpu.end + 2 * CLOCK_MARGIN + 1, INTERVAL + 2 * CLOCK_MARGIN, true);
    return run(gpu.end + 2 * CLOCK_MARGIN + 1, length, false);
}

static void settle(const struct group *group) {
    if (group->verdict == GROUP_ALONE || group->verdict == GROUP_JOINT)
        gpu.shared_out += group->counts[COUNT_L1_LOADS];
    for (size_t i = 0; i < group->span_count; i++) {
        struct work *work = group->spans[i].owner;
        work->settled++;
        work->group = *group;
    }
}

/* Spans come once they have ended, and the horizon waits for those that have begun. */
static void share_out(int64_t step) {
    struct timeline timeline = {0};
    const struct sample *next = gpu.samples;
    for (int64_t now = step; now < gpu.end + 3 * INTERVAL + step; now += step) {
        int64_t horizon = now / INTERVAL * INTERVAL;
        for (; next->start + INTERVAL <= now; next++)
            assert_true(!next->end || timeline_add_sample(&timeline, next));
        for (size_t i = gpu.work_count; i--;) {
            const struct span *span = &gpu.work[i].span;
            if (gpu.work[i].known_at >= now)
                horizon = MIN(horizon, span->start);
            else if (gpu.work[i].known_at >= now - step)
                assert_true(timeline_add_span(&timeline, span));
        }
        timeline_sweep(&timeline, horizon, settle);
        timeline_compact(&timeline, now);
        assert_true(timeline.sample_count < 40000);
    }
    for (size_t i = 0; i < gpu.work_count; i++)
        assert_int_equal(gpu.work[i].settled, 1);
    timeline_free(&timeline);
}

static void assert_has_its_own(const struct work *work) {
    assert_int_equal(work->group.verdict, GROUP_ALONE);
    assert_int_equal(work->group.counts[COUNT_L1_LOADS], work->loads);
    assert_int_equal(work->group.counts[COUNT_L1], work->loads);
    assert_int_equal(work->group.counts[COUNT_BLOCKS], work->span.most_blocks);
    assert_true(work->group.counts[COUNT_L1_STORES] == UNKNOWN);
}

TEST(gaps_give_every_launch_its_own_counts) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        reset(seed);
        while (gpu.work_count < MOST_WORK)
            run_after_gap(1 + below(below(2) ? 3000 : 4 * INTERVAL));
        share_out(1 + below(20 * INTERVAL));
        for (size_t i = 1; i < gpu.work_count; i += 2)
            assert_has_its_own(&gpu.work[i]);
    }
}

TEST(overlapping_work_is_counted_once) {
    size_t alone = 0;
    size_t joint = 0;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        int64_t loads = 0;
        reset(seed);
        while (gpu.work_count < MOST_WORK)
            loads += run(INTERVAL + below(2000 * INTERVAL), 1 + below(3 * INTERVAL), false)->loads;
        share_out(1 + below(20 * INTERVAL));
        assert_int_equal(gpu.shared_out, loads);
        for (size_t i = 0; i < gpu.work_count; i++) {
            joint += gpu.work[i].group.verdict == GROUP_JOINT;
            if (gpu.work[i].group.verdict != GROUP_JOINT) {
                assert_has_its_own(&gpu.work[i]);
                alone++;
            }
        }
    }
    assert_true(alone > 1000 && joint > 1000);
}

TEST(trouble_costs_only_the_launches_that_it_touches) {
    struct work *work[9];
    reset(1);
    for (size_t i = 0; i < COUNT_OF(work); i++)
        work[i] = run_after_gap(5 * INTERVAL);
    gpu.samples[work[1]->span.start / INTERVAL + 2].end = 0;
    counts_at(work[3]->span.start + 2 * INTERVAL)[COUNT_BLOCKS]++;
    counts_at(work[5]->span.start + 2 * INTERVAL)[COUNT_SWITCHES]++;
    work[7]->span.fewest_blocks = work[7]->span.most_blocks += 1;
    share_out(INTERVAL);
    assert_int_equal(work[1]->group.verdict, GROUP_UNSAMPLED);
    assert_int_equal(work[3]->group.verdict, GROUP_SPOILED);
    assert_int_equal(work[5]->group.verdict, GROUP_SPOILED);
    assert_int_equal(work[7]->group.verdict, GROUP_UNSAMPLED);
    for (size_t i = 0; i < COUNT_OF(work); i += 2)
        assert_has_its_own(work[i]);
}

TEST(only_a_transfer_that_starts_blocks_makes_a_launch_joint) {
    for (int64_t blocks = 0; blocks < 2; blocks++) {
        reset(1);
        struct work *kernel = run_after_gap(3 * INTERVAL);
        struct work *copy = &gpu.work[gpu.work_count++];
        int64_t start = kernel->span.start + INTERVAL;
        copy->span = (struct span){start, start + 100, .kind = SPAN_TRANSFER, .owner = copy};
        copy->known_at = copy->span.end;
        counts_at(start)[COUNT_BLOCKS] += blocks;
        counts_at(start)[COUNT_DRAM_READS] += 7;
        share_out(INTERVAL);
        if (blocks) {
            assert_int_equal(kernel->group.verdict, GROUP_JOINT);
            assert_int_equal(kernel->group.counts[COUNT_DRAM_READS], 7);
        } else {
            assert_has_its_own(kernel);
            assert_true(kernel->group.counts[COUNT_DRAM_READS] == UNKNOWN);
        }
    }
}

TEST(without_a_count_of_switches_stray_traffic_spoils_its_surroundings) {
    reset(1);
    for (size_t i = 0; i < MOST_SAMPLES; i++)
        gpu.samples[i].counts[COUNT_SWITCHES] = UNKNOWN;
    const struct work *early = run_after_gap(100);
    gpu.end += SECOND;
    const struct work *near = run_after_gap(100);
    counts_at(gpu.end + 2 * INTERVAL)[COUNT_L1_LOADS]++;
    gpu.end += 2 * SECOND;
    const struct work *late = run_after_gap(100);
    share_out(300 * MILLISECOND);
    assert_has_its_own(early);
    assert_int_equal(near->group.verdict, GROUP_SPOILED);
    assert_has_its_own(late);
}

TEST(a_long_kernel_takes_bounded_memory) {
    reset(1);
    const struct work *work[] = {run_after_gap(100), run_after_gap(90000 * INTERVAL),
                                 run_after_gap(100)};
    for (size_t i = 0; i < gpu.work_count; i++) /* their records share a buffer */
        gpu.work[i].known_at = gpu.end;
    share_out(2000 * INTERVAL);
    for (size_t i = 0; i < COUNT_OF(work); i++)
        assert_has_its_own(work[i]);
}

TEST(a_span_that_comes_late_is_not_alone) {
    struct timeline timeline = {0};
    reset(1);
    struct work *begun = run(INTERVAL, 10 * INTERVAL, false);
    for (size_t i = 0; i < 20; i++)
        timeline_add_sample(&timeline, &gpu.samples[i]);
    timeline_sweep(&timeline, 5 * INTERVAL, settle);
    timeline_add_span(&timeline, &begun->span);
    timeline_sweep(&timeline, 20 * INTERVAL, settle);
    assert_int_equal(begun->group.verdict, GROUP_JOINT);

    struct work *over = run(15 * INTERVAL, 100, false);
    timeline_add_span(&timeline, &over->span);
    timeline_sweep(&timeline, 20 * INTERVAL, settle);
    assert_int_equal(over->group.verdict, GROUP_UNSAMPLED);
    timeline_free(&timeline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gaps_give_every_launch_its_own_counts),
        cmocka_unit_test(overlapping_work_is_counted_once),
        cmocka_unit_test(trouble_costs_only_the_launches_that_it_touches),
        cmocka_unit_test(only_a_transfer_that_starts_blocks_makes_a_launch_joint),
        cmocka_unit_test(without_a_count_of_switches_stray_traffic_spoils_its_surroundings),
        cmocka_unit_test(a_long_kernel_takes_bounded_memory),
        cmocka_unit_test(a_span_that_comes_late_is_not_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
