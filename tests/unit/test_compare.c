/* What `diff` and `check` decide. */
#include "tests/unit/made_up.h"
#include "tools/analysis/gates.h"

/* One kernel. It loads and stores `rounds` times, and may have one more site. */
struct version {
    int64_t launches, rounds, blocks, duration, load_cost;
    struct site_row extra;
    int64_t extra_cost;
    const char *load;
};

static const struct profile *profile_for(struct version version) {
    struct recording *recording = new_recording();
    struct kernel_shape *kernel = add_kernel(recording, "k");
    kernel->shape.grid[0] += (uint32_t)version.blocks;
    for (int64_t round = 0; round < MAX(version.rounds, 1); round++) {
        add_site(kernel, (struct site_row){.line = 1, .source = version.load},
                 MAX(version.load_cost, 4));
        add_site(kernel, (struct site_row){.line = 2, .op = OP_STORE}, 4);
    }
    if (version.extra_cost)
        add_site(kernel, version.extra, version.extra_cost);
    launch(recording, kernel, MAX(version.launches, 1),
           version.duration ? version.duration : UNKNOWN);
    return profile_of(recording);
}

#define VERSION(...) profile_for((struct version){__VA_ARGS__})

static struct kernel_pair pair_of(const struct profile *old, const struct profile *new) {
    return compare(old, new, DEFAULT_TOLERANCE).pairs.items[0];
}

TEST(new_traffic_in_any_space_is_worse_though_it_is_efficient) {
    static const struct {
        struct site_row row;
        int64_t cost;
        enum measure measure;
    } extras[] = {{{.space = SPACE_LOCAL}, 4, MEASURE_LOCAL_SECTORS},
                  {{.space = SPACE_SHARED}, 1, MEASURE_SHARED_WAVEFRONTS},
                  {{.op = OP_ATOMIC}, 4, MEASURE_ATOMICS}};
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        const struct profile *plain = VERSION(.launches = 1);
        const struct profile *more = VERSION(.extra = extras[i].row, .extra_cost = extras[i].cost);
        assert_int_equal(pair_of(plain, more).work.change, CHANGE_WORSE);
        assert_int_equal(pair_of(plain, more).work.measure, extras[i].measure);
        assert_int_equal(pair_of(more, plain).work.change, CHANGE_BETTER);
    }
}

TEST(moving_traffic_into_a_shared_tile_is_better) {
    struct kernel_pair pair =
        pair_of(VERSION(.load_cost = 32), VERSION(.extra.space = SPACE_SHARED, .extra_cost = 2));
    assert_int_equal(pair.whole.change, CHANGE_BETTER);
}

TEST(ten_times_the_launches_is_worse_but_each_is_the_same) {
    struct kernel_pair pair = pair_of(VERSION(.launches = 3), VERSION(.launches = 30));
    assert_int_equal(pair.whole.change, CHANGE_WORSE);
    assert_int_equal(pair.whole.measure, MEASURE_LAUNCHES);
    assert_int_equal(pair.work.change, CHANGE_SAME);
}

TEST(work_that_left_a_loop_is_better) {
    const struct profile *looped = VERSION(.launches = 20);
    assert_int_equal(pair_of(looped, VERSION(.launches = 1)).whole.change, CHANGE_BETTER);
    assert_int_equal(pair_of(looped, VERSION(.rounds = 20)).whole.change, CHANGE_BETTER);
    assert_int_equal(pair_of(looped, VERSION(.rounds = 20, .blocks = 19000)).whole.change,
                     CHANGE_BETTER);
    assert_int_equal(pair_of(looped, VERSION(.rounds = 40)).whole.change, CHANGE_WORSE);
}

static bool are_paired(const char *old, const char *new) {
    return pair_of(VERSION(.load = old), VERSION(.load = new)).lines.items[0].old != NULL;
}

TEST(only_related_lines_are_paired) {
    assert_true(are_paired("a  =  x[i];", "a = x[i];"));
    assert_true(are_paired("sum += x[row * n + k];", "sum += x[k * rows + thread];"));
    assert_true(are_paired("float m = particles[i].mass;", "float m = mass[i];"));
    assert_false(are_paired("float bias = table[i];", "float gain = weights[i];"));
    assert_false(are_paired("a = *p;", "count += *flags;"));
}

static const struct profile *named(const char *name, const char *operator_name) {
    struct recording *recording = new_recording();
    struct kernel_shape *kernel = add_kernel(recording, name);
    kernel->base_name = format("%.*s", (int)strcspn(name, "<"), name);
    kernel->origin.operator_name = operator_name;
    add_launch(recording, kernel, MODE_COUNTERS, 1000);
    return profile_of(recording);
}

static bool are_one_kernel(const struct profile *old, const struct profile *new) {
    return compare(old, new, DEFAULT_TOLERANCE).pairs.count == 1;
}

TEST(only_related_kernels_are_paired) {
    const struct profile *add = named("at::native::each<2, Add>", "aten::add");
    assert_true(are_one_kernel(named("own<float>", NULL), named("own<double>", NULL)));
    assert_false(are_one_kernel(named("own1", NULL), named("own2", NULL)));
    assert_true(are_one_kernel(add, named("at::native::each<16, Add>", NULL)));
    assert_true(are_one_kernel(add, named("at::native::vectorized<Add>", "aten::add")));
    assert_false(are_one_kernel(add, named("at::native::each<2, Mul>", "aten::mul")));
    assert_false(are_one_kernel(add, named("at::native::each<2, Mul>", NULL)));
}

static size_t failures(const struct profile *old, const struct profile *new, double slowdown) {
    struct comparison comparison = compare(old, new, DEFAULT_TOLERANCE);
    struct limits limits = {
        .efficiency = {NAN, NAN}, .sectors_per_request = NAN, .slowdown = slowdown};
    return rule_on(new, &comparison, &limits).remarks[GRAVITY_BROKEN].count;
}

static const struct profile *jittering(int64_t median, int64_t jitter) {
    struct recording *recording = new_recording();
    struct kernel_shape *kernel = add_kernel(recording, "k");
    for (int64_t i = 0; i < 9; i++)
        add_launch(recording, kernel, MODE_COUNTERS, median + (i % 3 - 1) * jitter);
    return profile_of(recording);
}

TEST(the_time_gate_allows_for_the_spread_of_the_launches) {
    assert_true(failures(jittering(100000, 500), jittering(120000, 500), 0.1));
    assert_false(failures(jittering(100000, 500), jittering(108000, 500), 0.1));
    assert_false(failures(jittering(100000, 15000), jittering(120000, 15000), 0.1));
    assert_false(failures(jittering(100000, 500), jittering(120000, 500), NAN));
}

TEST(the_time_gate_judges_the_whole_program) {
    const struct profile *looped = VERSION(.launches = 20, .duration = 10000);
    assert_int_equal(failures(looped, VERSION(.launches = 200, .duration = 10000), 0.1), 1);
    assert_int_equal(failures(looped, VERSION(.rounds = 20, .duration = 150000), 0.1), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_traffic_in_any_space_is_worse_though_it_is_efficient),
        cmocka_unit_test(moving_traffic_into_a_shared_tile_is_better),
        cmocka_unit_test(ten_times_the_launches_is_worse_but_each_is_the_same),
        cmocka_unit_test(work_that_left_a_loop_is_better),
        cmocka_unit_test(only_related_lines_are_paired),
        cmocka_unit_test(only_related_kernels_are_paired),
        cmocka_unit_test(the_time_gate_allows_for_the_spread_of_the_launches),
        cmocka_unit_test(the_time_gate_judges_the_whole_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
