#include "tests/unit/unit.h"

#include <unistd.h>

#include "common/command.h"
#include "common/options.h"

static struct options options;
static struct error error;

/* Reads the options with only this one set. */
static bool read_with(const char *flag, const char *value) {
    kernel_filter_free(&options.kernel);
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (strcmp(option_names[i].flag, flag) == 0)
            setenv(option_names[i].variable, value, 1);
        else
            unsetenv(option_names[i].variable);
    }
    return options_read(&options, &error);
}

TEST(blank_values_leave_the_defaults) {
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        assert_true(read_with(option_names[i].flag, " "));
        assert_string_equal(options.database, "sectorlens.db");
        assert_true(options.mode_count == 1 && options.modes[0] == MODE_COUNTERS &&
                    !options.mode_given);
        assert_true(options.skip == 0 && options.count == INT64_MAX && options.profile_from_start);
        assert_true(kernel_filter_matches(&options.kernel, "anything"));
    }
}

TEST(modes_keep_their_order_without_repeats) {
    assert_true(read_with("mode", " Lanes, COUNTERS,lanes,,lanes lanes"));
    assert_true(options.mode_count == 2 && options.mode_given);
    assert_true(options.modes[0] == MODE_LANES && options.modes[1] == MODE_COUNTERS);
    assert_false(read_with("mode", "counters,lane"));
    assert_contains(error.text, "SECTORLENS_MODE");
}

TEST(metrics_need_a_mode_with_counters) {
    assert_true(read_with("mode", "lanes"));
    setenv("SECTORLENS_METRICS", "gld_transactions", 1);
    assert_false(options_read(&options, &error));
    setenv("SECTORLENS_MODE", "lanes,lean", 1);
    assert_true(options_read(&options, &error));
}

TEST(numbers) {
    static const char *const thousands[] = {"1000", " 1,000\r\n", "1_000", "+01000"};
    static const char *const bad[] = {
        "0", "-1", "1,5", "1.5", "1e3", "10 0", "+", ",100", "9223372036854775808"};
    for (size_t i = 0; i < COUNT_OF(thousands); i++)
        assert_about(thousands[i], read_with("count", thousands[i]) && options.count == 1000);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_about(bad[i], !read_with("count", bad[i]) && strstr(error.text, bad[i]));
    assert_true(read_with("skip", "0"));
    assert_false(read_with("table-size", "15"));
}

TEST(switches) {
    assert_true(read_with("profile-from-start", "OFF") && !options.profile_from_start);
    assert_true(read_with("peer-kernels", "yes") && options.peer_kernels);
    assert_false(read_with("progress", "maybe"));
}

TEST(kernel_filters) {
    assert_true(read_with("kernel", " fill "));
    assert_true(kernel_filter_matches(&options.kernel, "fill"));
    assert_false(kernel_filter_matches(&options.kernel, "fill2"));
    assert_true(read_with("kernel", "regex:ll|^co"));
    assert_true(kernel_filter_matches(&options.kernel, "fill2"));
    assert_false(kernel_filter_matches(&options.kernel, "scope"));
    assert_false(read_with("kernel", "regex:["));
}

static bool takes(const char *name) {
    return kernel_filter_matches(&options.kernel, name);
}

TEST(several_kernel_filters_take_all_that_they_name) {
    static const char *const lists[] = {"fill;copy", " fill, copy ,", "fill\r\ncopy\r\n",
                                        "regex:^fil{1,2}$; REGEX:^c[^;]+y$",
                                        "regex:[(f]ill$\ncopy"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        assert_about(lists[i], read_with("kernel", lists[i]) && takes("fill") && takes("copy") &&
                                   !takes("filler"));
    assert_false(read_with("kernel", "fill;regex:("));
}

TEST(exclusion_wins) {
    assert_true(read_with("exclude-kernel", "wait;regex:^spin"));
    assert_true(takes("fill") && !takes("wait") && !takes("spinning"));
    assert_true(kernel_filter_parse(&options.kernel, "regex:i", &error));
    assert_true(takes("fill") && !takes("wait") && !takes("copy"));
    assert_false(kernel_filter_excludes(&options.kernel, "copy"));
}

TEST(macros_in_paths) {
    char expected[64];
    setenv("RANK", "%p", 1);
    snprintf(expected, sizeof expected, "%d-%%p-%%p-%%x-%%q{-%%", (int)getpid());
    assert_true(read_with("output", "%p-%q{RANK}-%%p-%x-%q{-%"));
    assert_string_equal(options.database, expected);
    unsetenv("RANK");
    assert_false(read_with("output", "%q{RANK}"));
    assert_contains(error.text, "%q{RANK}");
}

TEST(overlong_values_are_refused_and_never_cut) {
    static const char *const flags[] = {"output", "kernel", "metrics", "nvtx-include", "recording"};
    static char value[20000];
    memset(value, 'a', sizeof value - 1);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        assert_about(flags[i], !read_with(flags[i], value) && strstr(error.text, "longer"));
    value[3000] = '\0';
    setenv("LONG", value, 1);
    assert_false(read_with("output", "%q{LONG}%q{LONG}"));
}

TEST(commands_are_quoted_for_a_shell) {
    char command[40] = "";
    command_append(command, sizeof command, "./app");
    command_append(command, sizeof command, "it's");
    command_append(command, sizeof command, "");
    command_append(command, sizeof command, "a word that is too long to fit in");
    assert_string_equal(command, "./app 'it'\\''s' '' ...");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blank_values_leave_the_defaults),
        cmocka_unit_test(modes_keep_their_order_without_repeats),
        cmocka_unit_test(metrics_need_a_mode_with_counters),
        cmocka_unit_test(numbers),
        cmocka_unit_test(switches),
        cmocka_unit_test(kernel_filters),
        cmocka_unit_test(several_kernel_filters_take_all_that_they_name),
        cmocka_unit_test(exclusion_wins),
        cmocka_unit_test(macros_in_paths),
        cmocka_unit_test(overlong_values_are_refused_and_never_cut),
        cmocka_unit_test(commands_are_quoted_for_a_shell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
