/* Lines, and the one order of lines and kernels. */
#include "tests/unit/made_up.h"
#include "tools/analysis/figures.h"

TEST(instructions_of_a_line_are_ranked_together) {
    struct recording *recording = new_recording();
    struct kernel_shape *kernel = add_kernel(recording, "sparse");
    add_site(kernel, (struct site_row){.line = 5}, 32);
    for (int copy = 0; copy < 29; copy++)
        add_site(kernel, (struct site_row){.line = 9}, 8);
    add_site(kernel, (struct site_row){.line = 9, .op = OP_STORE}, 4);
    launch(recording, kernel, 1, UNKNOWN);
    const struct profile *profile = profile_of(recording);
    const struct source_line *worst = profile->lines.items[0];
    assert_int_equal(profile->lines.count, 3);
    assert_int_equal(worst->row->line, 9);
    assert_int_equal(worst->site_count, 29);
    assert_int_equal(worst->totals.cost, 29 * 8 * REQUESTS);
    assert_ptr_equal(worst->sites[28].line, worst);
}

TEST(kernels_stand_in_the_order_of_their_worst_lines) {
    uint64_t seed = 1;
    struct recording *recording = new_recording();
    for (int i = 0; i < 50; i++) {
        struct kernel_shape *kernel = add_kernel(recording, "k");
        for (uint32_t line = 0; line <= random_below(&seed, 6); line++)
            add_site(kernel, (struct site_row){.line = line}, 4 + (int64_t)random_below(&seed, 29));
        launch(recording, kernel, 1 + (int64_t)random_below(&seed, 3),
               1000 + (int64_t)random_below(&seed, 100000));
    }
    const struct profile *profile = profile_of(recording);
    size_t seen = 0;
    EACH_ITEM (line, profile->lines)
        if (*line == (*line)->kernel->lines.items)
            assert_ptr_equal((*line)->kernel, profile->kernels.items[seen++]);
    assert_int_equal(seen, 50);
}

TEST(the_nodes_of_a_graph_share_its_time) {
    struct recording *recording = new_recording();
    struct kernel_shape *brief = add_kernel(recording, "brief");
    struct kernel_shape *graph = add_kernel(recording, "graph");
    struct kernel_shape *node = add_kernel(recording, "node");
    add_site(brief, (struct site_row){.line = 1}, 32);
    launch(recording, brief, 1, 5000);
    graph->is_graph = true;
    add_launch(recording, graph, MODE_COUNTERS, 900000);
    add_site(node, (struct site_row){.line = 2}, 8);
    launch(recording, node, 1, UNKNOWN);
    node->modes[MODE_LANES].graph_nodes = 1;
    assert_ptr_equal(profile_of(recording)->lines.items[0]->kernel->recorded, node);
}

TEST(waste_in_any_space_outranks_none) {
    for (enum space space = SPACE_SHARED; space <= SPACE_LOCAL; space++) {
        struct recording *recording = new_recording();
        struct kernel_shape *sound = add_kernel(recording, "sound");
        struct kernel_shape *wasteful = add_kernel(recording, "wasteful");
        add_site(sound, (struct site_row){.line = 1}, 4);
        add_site(wasteful, (struct site_row){.line = 2, .space = space}, 4);
        launch(recording, sound, 1, 20000);
        launch(recording, wasteful, 1, 10000);
        assert_ptr_equal(profile_of(recording)->kernels.items[0]->recorded, wasteful);
    }
}

TEST(a_slow_first_launch_moves_neither_the_median_nor_its_error) {
    static const int64_t times[] = {90000, 1000, 1010, 990, 1000};
    struct recording *recording = new_recording();
    struct kernel_shape *kernel = add_kernel(recording, "k");
    for (size_t i = 0; i < COUNT_OF(times); i++)
        add_launch(recording, kernel, MODE_COUNTERS, times[i]);
    struct durations durations = kernel_of(kernel)->durations;
    assert_near(durations.median, 1000);
    assert_true(durations.error < 20);
}

TEST(the_median_is_found_in_any_order_and_among_equal_times) {
    for (int64_t count = 1; count <= 40; count++) {
        for (int64_t alike = 1; alike <= 3; alike++) {
            struct recording *recording = new_recording();
            struct kernel_shape *kernel = add_kernel(recording, "k");
            for (int64_t i = 0; i < count; i++) /* 43 is prime, so this shuffles 0 to count - 1 */
                add_launch(recording, kernel, MODE_COUNTERS, 1000 + (i * 43 + 5) % count / alike);
            const int64_t middle_two = (count - 1) / 2 / alike + count / 2 / alike;
            assert_near(kernel_of(kernel)->durations.median, 1000 + (double)middle_two / 2);
        }
    }
}

TEST(only_a_kernel_that_needs_input_has_a_blind_spot) {
    struct recording *recording = new_recording();
    struct kernel_shape *fill = add_kernel(recording, "fill");
    struct kernel_shape *tiled = add_kernel(recording, "tiled");
    add_site(fill, (struct site_row){.op = OP_STORE}, 4);
    add_site(tiled, (struct site_row){.op = OP_STORE}, 4);
    add_site(tiled, (struct site_row){.space = SPACE_SHARED}, 1);
    launch(recording, fill, 1, UNKNOWN);
    launch(recording, tiled, 1, UNKNOWN);
    assert_false(blind_spots_of(kernel_of(fill)).unseen_input);
    assert_true(blind_spots_of(kernel_of(tiled)).unseen_input);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instructions_of_a_line_are_ranked_together),
        cmocka_unit_test(kernels_stand_in_the_order_of_their_worst_lines),
        cmocka_unit_test(the_nodes_of_a_graph_share_its_time),
        cmocka_unit_test(waste_in_any_space_outranks_none),
        cmocka_unit_test(a_slow_first_launch_moves_neither_the_median_nor_its_error),
        cmocka_unit_test(the_median_is_found_in_any_order_and_among_equal_times),
        cmocka_unit_test(only_a_kernel_that_needs_input_has_a_blind_spot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
