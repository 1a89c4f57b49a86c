#include "tools/wording/layout.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "tools/wording/numbers.h"

#define MOST_DESCRIBED 3 /* operands */
#define LARGEST_SLICE_STEP 64

static const char *operand_name(const struct operand *operand) {
    if (operand->access->sum.site->op != OP_LOAD)
        return "the tensor that it writes";
    if (operand->number)
        return format("input %zu", operand->number);
    if (operand->trouble == LAYOUT_INNER_GATHER)
        return "the source";
    return operand->is_several ? "more than one input" : "an input";
}

static const char *step_text(const struct operand *operand) {
    return format("neighbouring threads %s elements %s apart",
                  operand->access->sum.site->op == OP_LOAD ? "read" : "write",
                  count_text(operand->step));
}

static const char *looks_text(const struct operand *operand) {
    const char *name = operand_name(operand);
    switch (operand->trouble) {
    case LAYOUT_TRANSPOSED:
        return format("%s is transposed or permuted against the others: %s", name,
                      step_text(operand));
    case LAYOUT_STEPPED:
        if (operand->step > LARGEST_SLICE_STEP)
            return format("%s is a column of a wider tensor: %s", name, step_text(operand));
        return format("%s is a slice with a step, such as t[..., ::%s], or a column: %s", name,
                      count_text(operand->step), step_text(operand));
    case LAYOUT_NARROW:
        return format("%s is a narrow slice, %s of each row of a wider tensor", name,
                      counted(operand->step, "element"));
    case LAYOUT_MISALIGNED:
        return format("%s is a misaligned view, such as t[1:], that starts %s into a sector", name,
                      counted((int64_t)(operand->access->sum.lowest % SECTOR_BYTES), "byte"));
    case LAYOUT_INNER_GATHER:
        return format("%s is indexed along its innermost dimension, so every row has single "
                      "elements picked from it",
                      name);
    default:
        return "it joins along an inner dimension, so each input goes to the result in short "
               "pieces";
    }
}

static const char *capitalised(const char *text) {
    return format("%c%s", toupper((unsigned char)*text), text + 1);
}

const char *layout_cause_text(const struct kernel *kernel, const struct layout_fix *fix) {
    const struct operand *worst = fix->operands.items;
    const struct site_totals *totals = &worst->access->sum.totals;
    struct sentences parts = {0};
    if (worst->trouble == LAYOUT_CONVERSION)
        return format("These launches only convert between NCHW and NHWC, which cuDNN's fastest "
                      "kernels need%s.",
                      fix->converted_ns > 0
                          ? format(", around %s of real work", duration_text(fix->converted_ns))
                          : "");
    if (worst->trouble == LAYOUT_OUTER_SOFTMAX)
        return "The softmax runs along a dimension that is not the last, so PyTorch takes a kernel "
               "in which few threads share each sum.";
    if (worst->trouble == LAYOUT_TRANSPOSED && family_of(kernel) == FAMILY_COPY)
        SAY(&parts, "It copies a transposed or permuted view into another order: %s.",
            step_text(worst));
    else
        SAY(&parts, "%s.", capitalised(looks_text(worst)));
    SAY(&parts, "A request takes %s, where %s would do.",
        amount_text(ratio(totals->cost, totals->requests), "sector"),
        ratio_text(ratio(totals->ideal, totals->requests)));
    for (size_t i = 1; i < MIN(fix->operands.count, MOST_DESCRIBED); i++) {
        const struct operand *operand = &fix->operands.items[i];
        if (strcmp(operand_name(operand), operand_name(operand - 1)) == 0 ||
            strcmp(operand_name(operand), operand_name(worst)) == 0)
            continue;
        if (operand->trouble == worst->trouble)
            SAY(&parts, "The same goes for %s.", operand_name(operand));
        else
            SAY(&parts, "%s.", capitalised(looks_text(operand)));
    }
    return joined(&parts, " ", " ");
}

static const char *moving_the_cost(const struct kernel *kernel) {
    return format("%s here would only move the cost, unless its result is used several times.",
                  starts_with(kernel->recorded->name, "cupy_") ? "ascontiguousarray()"
                                                               : ".contiguous()");
}

static const char *change_text(enum layout_trouble trouble) {
    switch (trouble) {
    case LAYOUT_TRANSPOSED:
        return "Give the operands the same order in memory: create this one transposed, or "
               "transpose it once outside the loop.";
    case LAYOUT_STEPPED:
    case LAYOUT_NARROW:
        return "Keep the elements that you use in a tensor of their own, or put the sliced "
               "dimension first, so that the slice is contiguous.";
    case LAYOUT_MISALIGNED:
        return "Keep the view's elements in a tensor of their own, or pad in front so that it is "
               "contiguous and starts at a multiple of 32 bytes.";
    case LAYOUT_INNER_GATHER:
        return "Store the tensor with the indexed dimension first, and index dimension 0, so that "
               "whole rows move.";
    default:
        return "Join along an outer dimension, such as dim=0.";
    }
}

const char *layout_text(const struct kernel *kernel, const struct layout_fix *fix) {
    const enum layout_trouble trouble = fix->operands.items->trouble;
    if (trouble == LAYOUT_CONVERSION)
        return "Keep the model and its input in NHWC, with "
               ".to(memory_format=torch.channels_last) once on each.";
    if (trouble == LAYOUT_OUTER_SOFTMAX)
        return "Store the dimension that the softmax runs along last. For cross_entropy, pass "
               "logits.flatten(0, -2) and labels.flatten(), in place of transposed logits.";
    if (family_of(kernel) == FAMILY_COPY && trouble == LAYOUT_TRANSPOSED)
        return "Keep the data in the order that is needed here, from where they are made. If they "
               "are the same each time, copy once outside the loop, which saves nearly all of this "
               "time.";
    if (trouble == LAYOUT_INNER_JOIN || family_of(kernel) == FAMILY_COPY)
        return change_text(trouble);
    return format("%s %s", change_text(trouble), moving_the_cost(kernel));
}

const char *layout_assumes(const struct kernel *kernel, const struct layout_fix *fix) {
    const enum layout_trouble trouble = fix->operands.items->trouble;
    if (trouble == LAYOUT_CONVERSION)
        return "The layers around the convolutions keep that format. The speed-up is that of the "
               "convolutions with their conversions.";
    if (kernel->recorded->origin.autograd_node)
        return "This is in the backward pass, whose tensors follow those of the forward operation "
               "that the node is named after, and their layout is yours to choose.";
    if (family_of(kernel) == FAMILY_COPY)
        return "The layout is yours to choose. The speed-up is that of a plain copy of this size.";
    if (trouble == LAYOUT_INNER_GATHER || trouble == LAYOUT_INNER_JOIN)
        return "What uses the result can take its dimensions in the new order.";
    return "The layout is yours to choose, and no costlier use of the tensor needs the old one.";
}
