#include "tests/unit/unit.h"

#include "tools/declaration.h"
#include "tools/escape.h"
#include "tools/wording/names.h"
#include "tools/wording/origins.h"

#define ELEMENTWISE(functor)                                                                       \
    "at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl_nocast<" functor           \
    " >(at::TensorIteratorBase&, " functor " const&)::{lambda(int)#1}>"
#define COPY(type)                                                                                 \
    "at::native::direct_copy_kernel_cuda(at::TensorIteratorBase&)::{lambda()#3}::operator()() "    \
    "const::{lambda(" type ")#1}"

TEST(short_names_keep_what_tells_kernels_apart) {
    const char *add = ELEMENTWISE("at::native::CUDAFunctor_add<float>");
    assert_string_equal(short_name(ELEMENTWISE(COPY("float")), 40), "elementwise<direct_copy>");
    assert_string_equal(short_name(add, 40), "elementwise<add>");
    assert_string_equal(short_name(ELEMENTWISE(COPY("c10::Half")), 40),
                        "elementwise<direct_copy,Half>");
    assert_string_equal(short_name(ELEMENTWISE(COPY("float")), 40),
                        "elementwise<direct_copy,float>");
    assert_string_equal(short_name("ns::scale<float, 4>", 40), "ns::scale<float, 4>");
    assert_string_equal(short_name("a_long_namespace::scale<float, 8>", 20), "scale<float, 8>");
}

TEST(no_two_kernels_print_alike) {
    static const char *const forms[] = {
        "sm90_gemm_f16_tilesize%dx64_stage3_warpsize_execute_kernel",
        "a_rather_long_namespace_number_%d::fill",
        "each<run(float*)::{lambda(int)#%d}, and_much_more_besides>",
        "a_very_long_kernel_name<float, 128, 64, 32, %d, true>"};
    const char *given[400];
    for (size_t width = 8; width <= 32; width += 12) {
        for (size_t i = 0; i < COUNT_OF(given); i++) {
            const char *name = format(forms[i % COUNT_OF(forms)], (int)i);
            given[i] = short_name(name, width);
            assert_about(given[i], text_width(given[i]) <= width);
            for (size_t j = 0; j < i; j++)
                assert_about(name, strcmp(given[i], given[j]) != 0);
        }
    }
}

static const char *names_in(const char *text, size_t line) {
    const struct declaration declared = parse_declaration(text, line, "spmv");
    const char *names = "";
    EACH_ITEM (name, declared.names)
        names = format("%s%s ", names, *name ? *name : "?");
    return names;
}

TEST(parameters_are_named_where_that_is_certain) {
    assert_string_equal(names_in("__global__ void __launch_bounds__(256, 2)\n"
                                 "spmv(const float *__restrict__ val, // a, b (\n"
                                 "     Pair<int, 2> p, /* x, */ float x[][4], int n = f(1, 2))\n{",
                                 3),
                        "val p x n ");
    assert_string_equal(names_in("void spmv(float *, const Row, unsigned int, int *y) {", 0),
                        "? ? ? y ");
    assert_string_equal(
        names_in("void spmv(int *a) {}\nvoid spmv(float *b) {\nvoid spmv(int c)", 1), "b ");
    assert_string_equal(names_in("void my_spmv(int *a);\nvoid spmv(float *b) {", 0), "b ");
    assert_string_equal(
        names_in("@triton.jit\ndef spmv(val, N: tl.constexpr,  # a, b\n  x,\n):", 0), "val x ");
}

TEST(and_not_where_it_is_in_doubt) {
    static const char *const texts[] = {"void spmv(ARGUMENTS, float *x)",
                                        "void spmv(MATRIX(a), float *x)",
                                        "void spmv(T... rest, float *x)",
                                        "void spmv(int n,\n#if A\nint m,\n#endif\nfloat *x)",
                                        "void spmv(float *x, ",
                                        "KERNEL(spmv, float *x)",
                                        ""};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_about(texts[i], !*names_in(texts[i], 0));
}

TEST(long_ranges_keep_their_innermost_part) {
    const struct kernel_shape kernel = {.grouping = GROUP_BY_NVTX,
                                        .nvtx = "epoch 1/step 20/layer 3/attention"};
    assert_string_equal(group_text(&kernel, 26), "in .../layer 3/attention");
    assert_string_equal(group_text(&kernel, 80), "in epoch 1/step 20/layer 3/attention");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(short_names_keep_what_tells_kernels_apart),
                                       cmocka_unit_test(no_two_kernels_print_alike),
                                       cmocka_unit_test(parameters_are_named_where_that_is_certain),
                                       cmocka_unit_test(and_not_where_it_is_in_doubt),
                                       cmocka_unit_test(long_ranges_keep_their_innermost_part)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
