/* What a kind of fix provides, and what it may use to do so. */
#ifndef SECTORLENS_METHOD_H
#define SECTORLENS_METHOD_H

#include <stdlib.h>

#include "tools/analysis/fixes/fix.h"

#define WIDEST_ACCESS 16U

/* A fix that is being worked out. */
struct draft {
    const struct explanation *explanation;
    const struct access *target;
    struct edit edit;
    struct shape shape;             /* of the launch afterwards; at first the traced one */
    struct prediction at_target;    /* the target is rewritten first */
    LIST(struct traced_site) added; /* traffic that the fix brings with it */
    size_t unjudged;
};

struct proposals {
    struct edit *items;
    size_t count, capacity;
};

struct method {
    /* Adds the changes worth trying for `target`, if any, the plainest first. */
    void (*propose)(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target);

    /* Is asked for every access of the launch. */
    struct prediction (*rewrite)(struct draft *draft, const struct access *access);

    /* How much better than a simpler fix it must be to come first, as a share of what the target
     * would cost if it wasted nothing. */
    double effort;

    bool is_last_resort; /* dropped where a better fix settles the access */
};

#define DECLARE_METHOD(constant, name) extern const struct method name##_method;
FIX_KINDS(DECLARE_METHOD)

/* In predict.c. Each gives the traced totals, changed in the proportion that it finds. */

struct prediction unchanged(const struct access *access);
struct prediction predict_totals(const struct access *access, struct site_totals totals,
                                 bool exact);

/* The same lanes' work, in another order. */
struct prediction predict_reordered(const struct access *access, const struct pattern *after);

/* Other work, such as a load that a whole warp now repeats. */
struct prediction predict_changed(const struct access *access, const struct pattern *after);

/* Changes the sampled requests themselves, and weighs them by the histogram. Needs no rule. */
typedef void sample_change(struct sample_row *sample, const void *context);
struct prediction predict_from_samples(const struct access *access, sample_change *change,
                                       const void *context);

/* What `lanes` accesses cost in full requests without gaps. */
struct site_totals dense_totals(enum space space, uint32_t width, int64_t lanes);
void add_shared_traffic(struct draft *draft, enum op op, uint32_t width, struct site_totals totals);

/* In example.c: a request of the pattern that is near the mean of `totals`. */
struct sample_row typical_request(const struct pattern *pattern, const struct site_totals *totals);

/* In layout.c: changes to where an array's elements lie. */

/* `place` gives an element's new offset from its old one. It is applied to the target's array, and
 * to each other array with the same trouble. */
typedef expression layout(expression offset, const struct edit *edit, const struct access *access);
struct prediction predict_layout(const struct draft *draft, const struct access *access,
                                 layout *place);

/* Whether the array's elements may be `width` bytes, with each wider access a run of them. */
bool can_split_to(const struct array *array, uint32_t width);

/* Layouts: rows of `new_pitch` bytes; and a row for each column, of `elements` elements. */
expression with_new_pitch(expression offset, const struct edit *edit, const struct access *access);
expression with_columns_as_rows(expression offset, const struct edit *edit,
                                const struct access *access);

/* In reorder.c: changes to which thread does what. */

/* Says in `replacements` that the old `which` is now `value`, for all the variables in it. */
void replace_source(expression replacements[VARIABLE_COUNT], source which, expression value,
                    const struct pattern *pattern);

/* The launch with x and `edit->axis` exchanged, in blocks of `edit->block`. */
void propose_blocks(struct proposals *proposals, const struct explanation *explanation,
                    struct edit edit);
struct prediction rewrite_axes(struct draft *draft, const struct access *access);

bool is_innermost_loop(const struct rule *rule, const struct digit *digit);

/* Whether a loop reads what an earlier round has written, as a running sum in place does. */
bool has_recurrence(const struct explanation *explanation);

/* Counts an access that a change of order touches, and that has no rule to judge it by. */
struct prediction unjudged(struct draft *draft, const struct access *access);

/* In swizzle_shared.c. */
bool is_swizzled(const struct access *access);

bool uses_space(const struct explanation *explanation, enum space space);

/* Whether a global access leaves parts of its sectors unused, because its lanes are apart. */
bool has_gaps(const struct access *access);

#endif
