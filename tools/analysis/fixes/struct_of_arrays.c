/* Takes the gaps out of an array: each field gets an array of its own, or, where lanes use a run of
 * each record, the records lose their unused part. */
#include "tools/analysis/fixes/method.h"

#define MAX_STRUCT_BYTES 256
#define ARRAY_ALIGNMENT 128 /* in elements, so that each new array starts on a line */

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    (void)explanation;
    const struct verdict *verdict = &target->verdict;
    const int64_t stride = verdict->stride;
    const bool fields = verdict->gaps == GAPS_OWN_INSTRUCTIONS && stride <= MAX_STRUCT_BYTES;
    const bool unused = verdict->gaps == GAPS_UNUSED || verdict->gaps == GAPS_UNKNOWN;
    if (!has_gaps(target) || verdict->cause == CAUSE_BLOCK_SHAPE || verdict->rows_from_data ||
        stride <= verdict->run_bytes || !(fields || unused))
        return;
    const int64_t records = (int64_t)(target->array->highest - target->array->lowest) / stride + 3;
    if (verdict->run_bytes == target->sum.site->width)
        *APPEND(*proposals) =
            (struct edit){.pitch = stride, .elements = roundup(records, ARRAY_ALIGNMENT)};
    else if (verdict->gaps == GAPS_UNUSED)
        *APPEND(*proposals) = (struct edit){.pitch = stride, .new_pitch = verdict->run_bytes};
}

static struct prediction rewrite(struct draft *draft, const struct access *access) {
    return predict_layout(draft, access,
                          draft->edit.new_pitch ? with_new_pitch : with_columns_as_rows);
}

const struct method struct_of_arrays_method = {
    .propose = propose, .rewrite = rewrite, .effort = 0.2};
