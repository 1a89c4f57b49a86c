#include <pthread.h>
#include <sys/prctl.h>

#include "collector/counters/echo.h"
#include "tests/unit/unit.h"

static void reduces(const char *given, size_t passes, const char *expected) {
    char text[256];
    snprintf(text, sizeof text, "%s", given);
    text[echo_reduce(text, strlen(text), passes)] = '\0';
    assert_string_equal(text, expected);
}

TEST(one_copy_of_each_kernels_output_is_kept) {
    reduces("a\nb\na\nb\na\nb\n", 3, "a\nb\n");
    reduces("1\n22\n22\n1\n", 2, "22\n1\n");
    reduces("first\nfirst\nfirst\nnext\nnext\nnext\n", 3, "first\nnext\n");
    reduces("x\nx\nx\nx\n", 2, "x\nx\n");
    reduces("1 2 1 2 ", 2, "1 2 ");
}

TEST(runs_that_differ_keep_the_last) {
    reduces("  at 9\nend\n  at 10\nend\n", 2, "  at 10\nend\n");
}

TEST(other_output_is_left_whole) {
    reduces("a\nb\nc\n", 2, "a\nb\nc\n");
    reduces("a\na\n", 1, "a\na\n");
    reduces("", 3, "");
}

static void *print_twice(void *unused) {
    printf("other\nother\n");
    return unused;
}

static void *print_as_the_driver(void *unused) {
    prctl(PR_SET_NAME, "cuda-EvtHandlr");
    printf("device\n");
    return unused;
}

TEST(only_the_launching_thread_and_the_drivers_are_held) {
    char *text;
    size_t size;
    pthread_t other;
    FILE *before = stdout;
    FILE *program = stdout = open_memstream(&text, &size);
    printf("before\n");
    echo_hold();
    printf("device\ndevice\n");
    pthread_create(&other, NULL, print_twice, NULL);
    pthread_join(other, NULL);
    pthread_create(&other, NULL, print_as_the_driver, NULL);
    pthread_join(other, NULL);
    echo_release(3);
    bool restored = stdout == program;
    stdout = before;
    fclose(program);
    assert_true(restored);
    assert_string_equal(text, "before\nother\nother\ndevice\n");
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_copy_of_each_kernels_output_is_kept),
        cmocka_unit_test(runs_that_differ_keep_the_last),
        cmocka_unit_test(other_output_is_left_whole),
        cmocka_unit_test(only_the_launching_thread_and_the_drivers_are_held)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
