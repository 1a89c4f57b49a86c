#include <inttypes.h>

#include "tools/wording/access.h"
#include "tools/wording/names.h"
#include "tools/wording/notation.h"
#include "tools/wording/numbers.h"

#define LARGEST_REGISTER_ARRAY 128 /* words */
#define MATRIX_ELEMENT_BYTES 2

static const char *axes_text(const struct fix *fix) {
    const struct site_totals *after = &fix_prediction_at(fix, fix->target)->totals;
    const bool shared = 4 * after->bytes <= after->lanes * fix->target->sum.site->width;
    const char axis = fix->edit.axis == 1 ? 'y' : 'z';
    return format("Exchange x and %c throughout, so that %s, and launch blocks of %s.", axis,
                  shared ? "neighbouring lanes share an address here"
                         : "threadIdx.x walks along the row",
                  size_text(fix->edit.block));
}

static const char *swap_text(const struct fix *fix) {
    const struct digit *digit = &fix->edit.digit;
    const char *values = count_text(digit->size);
    if (fix->edit.axis)
        return axes_text(fix);
    if (digit->source == ITERATION)
        return format("Exchange the outer loop with the lanes: let neighbouring threads take its "
                      "%s values, which lie side by side, and loop over what the threads take now.",
                      values);
    if (digit->source == BLOCK_X)
        return format("Exchange threads and blocks: let neighbouring threads take the %s values "
                      "that now come from blockIdx.x, which lie side by side.",
                      values);
    return format("Split the flat index the other way round: take from index %% %" PRId64
                  " what now comes from index / %" PRId64
                  "%s, and take the rest from index / %" PRId64 ".",
                  digit->size, digit->divisor,
                  digit->top ? "" : format(" %% %" PRId64, digit->size), digit->size);
}

static const char *reduce_text(const struct fix *fix) {
    const struct edit *edit = &fix->edit;
    const struct site_totals *totals = &fix->target->sum.totals;
    const bool one_address = totals->bytes == totals->requests * fix->target->sum.site->width;
    switch (edit->scope) {
    case SCOPE_THREAD:
        return "Add up the loop's updates in a variable, and make one atomic after it.";
    case SCOPE_WARP:
        return one_address
                   ? "Combine the warp's values with __shfl_xor_sync, and let one lane make the "
                     "atomic."
                   : "Combine the values of lanes that share an address (__match_any_sync, or "
                     "cooperative groups' labeled_partition), and let one of them make the atomic.";
    case SCOPE_BLOCK:
        return format(
            "Combine the block's values first: in each thread, across the warp with "
            "__shfl_xor_sync, and across warps in shared memory. Then make %s for each block.",
            edit->elements == 1 ? "one atomic" : counted(edit->elements, "atomic"));
    default:
        return format("Give each block its own copy of the %s in shared memory, update that, and "
                      "add it to the global one at the end.%s",
                      counted(edit->elements, "element"),
                      edit->blocks ? format(" Launch at most %s, and loop over the input.",
                                            counted(edit->blocks, "block"))
                                   : "");
    }
}

static const char *registers_text(const struct edit *edit) {
    if (edit->elements > LARGEST_REGISTER_ARRAY)
        return format("Each thread keeps about %s in local memory, more than registers hold. Work "
                      "on a smaller piece at a time, and index it by constants only.",
                      counted(4 * edit->elements, "byte"));
    return "Index the thread's array only by numbers that are known when compiling: unroll its "
           "loops, and move a run-time offset to the other operand or choose by comparison. Pass "
           "it to no function that is not inlined.";
}

static const char *vector_text(const struct fix *fix) {
    const struct edit *edit = &fix->edit;
    const uint32_t width = fix->target->sum.site->width;
    if (edit->width)
        return format("Move each %u neighbouring elements of a thread in one %u-byte access: use a "
                      "vector type such as %s, or declare the struct alignas(%u).",
                      edit->width / width, edit->width,
                      edit->width == 16 ? "float4 or uint4" : "float2 or uint2", edit->width);
    return format("Let each thread take %" PRId64 " neighbouring elements, in one %" PRId64
                  "-byte access, with %" PRId64 " times fewer threads or rounds.",
                  edit->elements, edit->elements * width, edit->elements);
}

static const char *row_text(const struct fix *fix) {
    const struct edit *edit = &fix->edit;
    const int64_t lanes = edit->lanes;
    const char *text =
        format("Give each row of %s%s to %s, not to one thread: launch %" PRId64
               " times as many threads, take the row from the thread's index / %" PRId64
               ", and start the loop at index %% %" PRId64 " with a step of %" PRId64 ".",
               fix->target->rule.ragged ? "about " : "", counted(edit->elements, "element"),
               lanes == WARP_SIZE ? "a warp" : counted(lanes, "lane"), lanes, lanes, lanes, lanes);
    if (!edit->reduces)
        return text;
    return format("%s Then combine the lanes' partial results with __shfl_xor_sync.", text);
}

static const char *fields_text(const struct fix *fix) {
    const struct edit *edit = &fix->edit;
    if (edit->new_pitch)
        return format(
            "Keep the %s that are used of each %s next to each other, in an array of their own.",
            counted(edit->new_pitch, "byte"), count_text(edit->pitch));
    if (fix->target->verdict.cause == CAUSE_INTERLEAVED)
        return "Give each field an array of its own.";
    return "Keep the values that each access uses next to each other, in an array of their own.";
}

static const char *padding_text(const struct fix *fix) {
    const struct edit *edit = &fix->edit;
    const int64_t padding = edit->new_pitch - edit->pitch;
    const expression index = variable(GLOBAL_X);
    int64_t element = edit->width;
    if (edit->pitch_is_row)
        return format("Pad each row of the shared array from %s to %s bytes.",
                      count_text(edit->pitch), count_text(edit->new_pitch));
    EACH_ACCESS (access, fix->target->array)
        element = MIN(element, access->sum.site->width);
    const expression moved =
        plus(index, times(over(index, edit->pitch / element), padding / element));
    return format(
        "Leave %s unused after every stride of %s in the shared array: %" PRId64
        "-byte element i moves to %s. If the stride is the array's row, just lengthen that.",
        counted(padding, "byte"), count_text(edit->pitch), element, index_text(moved));
}

static const char *swizzle_text(const struct fix *fix) {
    const struct edit *edit = &fix->edit;
    const struct swizzle swizzle = edit->swizzle;
    const uint32_t element = fix->target->sum.site->instruction == INSTRUCTION_MATRIX
                                 ? MATRIX_ELEMENT_BYTES
                                 : edit->width;
    const int shift = swizzle.from - swizzle.into;
    const int base = swizzle.into - __builtin_ctz(element);
    return format(
        "%s the shared array: %u-byte element i moves to i ^ ((i >> %d) & %d), which XORs the row "
        "into the column and keeps %d-byte pieces whole. In CuTe that is Swizzle<%d,%d,%d>.",
        edit->old_swizzle.bits ? "Replace the present swizzle of" : "Swizzle", element, shift,
        ((1 << swizzle.bits) - 1) << base, 1 << swizzle.into, swizzle.bits, base, shift);
}

static const char *tile_text(const struct fix *fix) {
    const char *verb = fix->target->sum.site->op == OP_LOAD ? "load" : "store";
    if (fix->target->verdict.stride < WARP_SIZE * (int64_t)fix->target->sum.site->width)
        return format("Go through shared memory: let the block %s its whole stretch of the array "
                      "with neighbouring threads on neighbouring elements, and use the copy here.",
                      verb);
    return format("Go through a 32x32 tile in shared memory, so that this %s too runs along rows: "
                  "fill the tile by rows, synchronise, and empty it by columns.",
                  verb);
}

static const char *transposed_text(const struct fix *fix) {
    const int64_t rows = fix->edit.elements;
    const int64_t columns = fix->edit.pitch / fix->target->sum.site->width;
    const char *how = rows == columns
                          ? "with its two indices exchanged"
                          : format("as [%s][%s] in place of [%s][%s]", count_text(columns),
                                   count_text(rows), count_text(rows), count_text(columns));
    return format(
        "Store the array transposed, %s, so that the index that the lanes walk comes last.", how);
}

static const char *own_text(const struct fix *fix) {
    const struct edit *edit = &fix->edit;
    switch (edit->kind) {
    case FIX_SWAP_DIMENSIONS:
        return swap_text(fix);
    case FIX_BLOCK_SHAPE:
        return format("Launch blocks of %s in place of %s.", size_text(edit->block),
                      size_text(fix->target->rule.pattern.shape.block));
    case FIX_SEQUENTIAL_ADDRESSING:
        return "Let neighbouring threads add neighbouring elements: start the stride at half the "
               "array and halve it each round, with if (t < stride) s[t] += s[t + stride].";
    case FIX_REDUCE_FIRST:
        return reduce_text(fix);
    case FIX_KEEP_IN_REGISTERS:
        return registers_text(edit);
    case FIX_ALIGN_OFFSET:
        return format("Start on a 128-byte boundary, not %s past one: shift the array or the "
                      "index, or handle the first elements apart.",
                      counted(edit->offset, "byte"));
    case FIX_PAD_PITCH:
        return format(
            "Pad each row from %s to %s bytes%s.", count_text(edit->pitch),
            count_text(edit->new_pitch),
            edit->offset ? ", and put the first element that is used on a 128-byte boundary" : "");
    case FIX_VECTOR_ACCESS:
        return vector_text(fix);
    case FIX_WARP_PER_ROW:
        return row_text(fix);
    case FIX_INTERLEAVE_LANES:
        return "Let neighbouring threads take neighbouring elements, and step by the number of "
               "threads.";
    case FIX_STRUCT_OF_ARRAYS:
        return fields_text(fix);
    case FIX_SHARED_TILE:
        return tile_text(fix);
    case FIX_PAD_SHARED:
        if (fix->target->sum.site->instruction == INSTRUCTION_BYPASS)
            return format("%s Copy with cp.async.ca, in inline PTX: padding does not help the "
                          "cp.async.cg that is there now.",
                          padding_text(fix));
        return padding_text(fix);
    case FIX_SWIZZLE_SHARED:
        return swizzle_text(fix);
    default:
        return transposed_text(fix);
    }
}

const char *fix_text(const struct fix *fix) {
    const uint32_t widest = fix->target->array->widest;
    const bool is_layout =
        fix->edit.kind == FIX_PAD_SHARED || fix->edit.kind == FIX_TRANSPOSE_LAYOUT;
    if (!is_layout || fix->edit.width == widest)
        return own_text(fix);
    return format(
        "%s Its %u-byte accesses become several of %u bytes: split any that you wrote as a vector.",
        own_text(fix), widest, fix->edit.width);
}

static const char *order_assumes(const struct fix *fix) {
    const struct edit *edit = &fix->edit;
    const uint32_t *old = fix->target->rule.pattern.shape.block;
    if (edit->reduces)
        return "What the block combines in shared memory is combined anew, since its threads now "
               "hold other elements.";
    if (!edit->block[0] || (edit->axis && edit->block[0] == old[edit->axis]))
        return "The kernel does not depend on which thread handles an element, or in which order.";
    return "The kernel takes its place from blockIdx * blockDim + threadIdx, checks its bounds, "
           "and does not otherwise depend on the block's shape; the grid covers the same range.";
}

static const char *own_assumes(const struct fix *fix) {
    switch (fix->edit.kind) {
    case FIX_SWAP_DIMENSIONS:
    case FIX_BLOCK_SHAPE:
        return order_assumes(fix);
    case FIX_SEQUENTIAL_ADDRESSING:
        return "Only the total is needed, and the elements may be combined in any order.";
    case FIX_REDUCE_FIRST:
        return "The updates may be combined in any order. If the atomic's result is used, as for a "
               "place in a list, each thread adds its own offset to it.";
    case FIX_KEEP_IN_REGISTERS:
        return "It is an array or a copied struct. If nvcc -Xptxas -v reports spills, registers "
               "ran out instead.";
    case FIX_ALIGN_OFFSET:
        return "No other use of the array needs the present offset.";
    case FIX_VECTOR_ACCESS:
        return fix->edit.width ? "The array is aligned to the vector. The predicted totals are "
                                 "this access's share."
                               : "Elements are handled alike, and any that do not fill a vector "
                                 "are handled apart.";
    case FIX_WARP_PER_ROW:
        return fix->edit.reduces ? "A row's elements may be combined in any order, and no step "
                                   "needs the one before."
                                 : "No step of the loop needs the one before, as in a running sum.";
    case FIX_INTERLEAVE_LANES:
        return "Any thread may handle any element, and the array starts on a 128-byte boundary.";
    case FIX_STRUCT_OF_ARRAYS:
    case FIX_TRANSPOSE_LAYOUT:
        return "The layout is yours to change, in every kernel that uses it; converting it for one "
               "launch only moves the cost.";
    case FIX_SHARED_TILE:
        return "The tile's rows are padded by one element, and a block can take the elements of a "
               "whole tile.";
    default:
        return "Every use of the array takes the new layout.";
    }
}

const char *fix_assumes(const struct fix *fix) {
    if (!fix->unjudged)
        return own_assumes(fix);
    return format("%s %s with no rule %s taken to cost the same.", own_assumes(fix),
                  counted((int64_t)fix->unjudged, "access"), fix->unjudged == 1 ? "is" : "are");
}
