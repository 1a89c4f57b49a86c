#include "tests/unit/unit.h"

#include "collector/program/nvtx_filter.h"

#define MOST 8

/* `text` lists ranges, outermost first, as "name" or "domain=name" between blanks. */
static struct nvtx_ranges ranges_of(char *text, struct nvtx_range items[MOST]) {
    struct nvtx_ranges ranges = {items};
    char *rest;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        char *name = strchr(word, '=');
        if (name)
            *name++ = '\0';
        items[ranges.count++] = (struct nvtx_range){name ? word : "", name ? name : word};
    }
    return ranges;
}

static bool matches(const char *filter, const char *pushed, const char *started) {
    struct nvtx_range items[2][MOST];
    char texts[2][100];
    struct error error;
    snprintf(texts[0], sizeof texts[0], "%s", pushed);
    snprintf(texts[1], sizeof texts[1], "%s", started);
    struct nvtx_ranges stack = ranges_of(texts[0], items[0]);
    struct nvtx_ranges open = ranges_of(texts[1], items[1]);
    assert_about(error.text, nvtx_filter_check(filter, &error));
    return nvtx_filter_matches(filter, &stack, &open);
}

#define FITS(filter, pushed) assert_true(matches(filter, pushed, ""))
#define MISSES(filter, pushed) assert_false(matches(filter, pushed, ""))

TEST(bare_names_are_open_ranges_of_either_kind) {
    FITS("step", "epoch step layer");
    MISSES("step", "steps");
    MISSES("step", "");
    assert_true(matches("a, b", "b", "a"));
    assert_false(matches("a,b", "", "a"));
    assert_false(matches("a/", "", "a"));
}

TEST(slashes_follow_the_stack) {
    FITS("a/", "x a y");
    FITS("a/b", "x a b y");
    MISSES("a/b", "b a");
    MISSES("a/b", "a x b");
    FITS("a/a/b", "a a a b");
}

TEST(brackets_anchor) {
    FITS("[a", "a b");
    MISSES("[a", "b a");
    FITS("a]", "b a");
    MISSES("a]", "a b");
    FITS("[a/b]", "a b");
    MISSES("[a/b]", "a b a b");
}

TEST(wildcards) {
    FITS("a/*/b", "a b");
    FITS("a/*/b", "a x y b");
    FITS("a/+/b", "a x b");
    MISSES("a/+/b", "a b");
    MISSES("a/*/b", "a x");
}

TEST(domains) {
    FITS("nccl@send/", "nccl=send");
    MISSES("nccl@send/", "send");
    MISSES("send", "nccl=send");
    FITS("a/b", "a nccl=send b");
}

TEST(regular_expressions_take_whole_names) {
    FITS("regex:step_[0-9]+/", "step_12");
    MISSES("regex:step_[0-9]+/", "step_12x");
    FITS("regex:a|b", "b");
    FITS("regex:n.*@s.*", "nccl=send");
}

TEST(escapes_and_alternatives) {
    FITS("a\\/b\\,c\\@d", "a/b,c@d");
    FITS("x\\[0\\]", "x[0] y");
    FITS("x/ ; b/", "b");
    MISSES("x/;y/", "b");
}

TEST(bad_filters_are_refused) {
    char too_long[600] = "";
    memset(too_long, 'a', sizeof too_long - 1);
    const char *bad[] = {
        "/", "domain@", "regex:a(", "regex:(@a", "a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p/q", too_long};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct error error;
        assert_about(bad[i], !nvtx_filter_check(bad[i], &error));
        assert_contains(error.text, "--nvtx-include");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bare_names_are_open_ranges_of_either_kind),
        cmocka_unit_test(slashes_follow_the_stack),
        cmocka_unit_test(brackets_anchor),
        cmocka_unit_test(wildcards),
        cmocka_unit_test(domains),
        cmocka_unit_test(regular_expressions_take_whole_names),
        cmocka_unit_test(escapes_and_alternatives),
        cmocka_unit_test(bad_filters_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
