#include "collector/origins/roles.h"
#include "common/paths.h"
#include "tests/unit/unit.h"

TEST(operators_lose_their_overloads) {
    static const char *const cases[][2] = {
        {"at::_ops::mm::call", "aten::mm"},
        {"at::_ops::add_Tensor::call", "aten::add"},
        {"at::_ops::add__Tensor::call", "aten::add_"},
        {"at::_ops::copy_::call", "aten::copy_"},
        {"at::_ops::sum_dim_IntList::call", "aten::sum"},
        {"at::_ops::index_select::call", "aten::index_select"},
        {"at::_ops::_to_copy::call", "aten::_to_copy"},
        {"at::_ops::to_dtype_layout::call", "aten::to"},
        {"at::_ops::_softmax_backward_data::call", "aten::_softmax_backward_data"},
        {"at::_ops::nan_to_num::call", "aten::nan_to_num"},
        {"at::_ops::__and___Tensor::call", "aten::__and__"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = operator_of_function(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
    assert_null(operator_of_function("at::_ops::mm::redispatch"));
    assert_null(operator_of_function(NULL));
}

static struct stack_row roles_of(const struct host_frame_row *frames, size_t count) {
    const struct host_frame_row *pointers[8];
    for (size_t i = 0; i < count; i++)
        pointers[i] = &frames[i];
    struct stack_row stack = {.frames = pointers, .count = count};
    stack_find_roles(&stack);
    stack.frames = NULL;
    return stack;
}

TEST(the_outermost_operator_within_a_node) {
    const struct host_frame_row frames[] = {
        {.function = "at::_ops::copy_::call"},
        {.function = NULL},
        {.function = "at::_ops::contiguous::call"},
        {.function = "torch::autograd::generated::AddmmBackward0::apply"},
        {.function = "at::_ops::_backward::call"}};
    struct row row = {.type = ROW_STACK, .stack = roles_of(frames, COUNT_OF(frames))};
    assert_string_equal(row.stack.operator_name, "aten::contiguous");
    assert_string_equal(row.stack.autograd_node, "AddmmBackward0");
    assert_null(row.stack.origin);
    row_free(&row);
}

TEST(the_kernels_host_function_is_no_origin) {
    const struct host_frame_row frames[] = {
        {.function = "cudaLaunchKernel"},
        {.function = "__device_stub__Z9main_fillIfEvPT_"},
        {.function = "__wrapper__device_stub_main_fill<float>", .is_own = true},
        {.function = "main_fill<float>", .is_own = true},
        {.function = "main", .is_own = true}};
    const struct host_frame_row after_tail_call[] = {frames[0], frames[1], frames[4]};
    assert_ptr_equal(roles_of(frames, COUNT_OF(frames)).origin, &frames[4]);
    assert_ptr_equal(roles_of(after_tail_call, 3).origin, &after_tail_call[2]);
}

TEST(nor_is_it_when_inlining_took_its_name) {
    const struct host_frame_row stub = {.function = "__device_stub__Z4fillPf"};
    const struct host_frame_row wrapper = {.file = "/tmp/tmpxft_1-6_fill.cudafe1.stub.c"};
    const struct host_frame_row kernel = {.source = "{", .is_own = true};
    const struct host_frame_row caller = {.source = "fill<<<1, 32>>>(p);", .is_own = true};
    const struct host_frame_row frames[] = {stub, wrapper, kernel, caller};
    const struct host_frame_row after_tail_call[] = {stub, caller};
    assert_ptr_equal(roles_of(frames, COUNT_OF(frames)).origin, &frames[3]);
    assert_ptr_equal(roles_of(after_tail_call, 2).origin, &after_tail_call[1]);
}

TEST(whose_code_it_is) {
    assert_true(source_is_own("/home/a/train.py"));
    assert_true(source_is_own("/tmp/ipykernel_7/123.py"));
    assert_true(frame_is_own("<string>", "<module>"));
    assert_false(frame_is_own("<string>", "__init__"));
    assert_false(source_is_own("<frozen runpy>"));
    assert_false(source_is_own("/opt/conda/lib/python3.12/threading.py"));
    assert_false(source_is_own("/tmp/torchinductor_a/xy/cxyz.py"));
    assert_false(source_is_own("/usr/local/cuda/include/thrust/sort.h"));
    assert_true(object_is_own("/home/a/.cache/torch_extensions/mine.so"));
    assert_false(object_is_own("/home/a/pytorch/build/lib/libtorch_cuda.so"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(operators_lose_their_overloads),
                                       cmocka_unit_test(the_outermost_operator_within_a_node),
                                       cmocka_unit_test(the_kernels_host_function_is_no_origin),
                                       cmocka_unit_test(nor_is_it_when_inlining_took_its_name),
                                       cmocka_unit_test(whose_code_it_is)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
