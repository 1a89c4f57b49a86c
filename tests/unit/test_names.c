#include "tests/unit/unit.h"

#include "collector/program/names.h"

static void check(const char *mangled, const char *readable, const char *base) {
    char *name = name_readable(mangled);
    char *short_name = name_base(name);
    assert_string_equal(name, readable);
    assert_string_equal(short_name, base);
    free(name);
    free(short_name);
}

TEST(plain_names_are_not_demangled) {
    check("triton_poi_fused_0", "triton_poi_fused_0", "triton_poi_fused_0");
    check("f", "f", "f"); /* which the demangler would take for float */
    check("", "", "");
}

TEST(arguments_and_return_type_go) {
    check("_Z4fillPfi", "fill", "fill");
    check("_Z5applyPFviEPf", "apply", "apply");
    check("_ZN2ns5scaleIfLi4EEEvPT_", "ns::scale<float, 4>", "scale");
    check("_Z3runIN1a1bINS0_1cEEEEvT_", "run<a::b<a::c> >", "run");
}

TEST(lambdas) {
    check("_Z4eachIZ4mainEUliE_EvT_", "each<main::{lambda(int)#1}>", "each");
    check("_Z4eachIZ3runPfEUlvE_EvT_", "each<run(float*)::{lambda()#1}>", "each");
}

TEST(anonymous_namespaces) {
    check("_ZN12_GLOBAL__N_14fillEPf", "(anonymous namespace)::fill", "fill");
    check("_ZN2at36_GLOBAL__N__0123abcd_4_x_cu_0123abcd4fillIiEEvv",
          "at::(anonymous namespace)::fill<int>", "fill");
}

TEST(static_prefix_of_separate_compilation) {
    check("__nv_static_29__0123abcd_8_lines_cu_0123abcd__Z13static_kernelPKfPf", "static_kernel",
          "static_kernel");
    check("__nv_static_99__short", "__nv_static_99__short", "__nv_static_99__short");
}

TEST(name_that_the_demangler_refuses_still_has_a_base) {
    check("_ZN2ns4fillI$$", "_ZN2ns4fillI$$", "fill");
    check("_Z99fill", "_Z99fill", "fill");
}

TEST(base_of_any_cut_name_is_part_of_it) {
    static const char *const whole[] = {"_ZN2at12_GLOBAL__N_14eachIZ3runPfEUlvE_Li4EEEvT_",
                                        "__nv_static_9__abcdefgh__Z1fv", "a::b<(c > d), e<f> >"};
    for (size_t i = 0; i < COUNT_OF(whole); i++) {
        for (size_t length = 0; length <= strlen(whole[i]); length++) {
            char *cut = strndup(whole[i], length);
            char *name = name_readable(cut);
            char *base = name_base(name);
            assert_contains(name, base);
            free(cut);
            free(name);
            free(base);
        }
    }
}

TEST(peer_kernels) {
    assert_true(name_is_peer_kernel("_Z40ncclDevKernel_AllReduce_Sum_f32_RING_LLv"));
    assert_true(name_is_peer_kernel("nvshmemi_barrier"));
    assert_false(name_is_peer_kernel("_Z10all_reducePf"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_names_are_not_demangled),
        cmocka_unit_test(arguments_and_return_type_go),
        cmocka_unit_test(lambdas),
        cmocka_unit_test(anonymous_namespaces),
        cmocka_unit_test(static_prefix_of_separate_compilation),
        cmocka_unit_test(name_that_the_demangler_refuses_still_has_a_base),
        cmocka_unit_test(base_of_any_cut_name_is_part_of_it),
        cmocka_unit_test(peer_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
