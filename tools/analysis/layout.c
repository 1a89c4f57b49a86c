/* A framework's general kernels give element i of the result to thread i, and find the operands'
 * elements by their strides. So the digits of an operand's rule are its dimensions, and their steps
 * are its strides: `4096*(i % 4096) + i / 4096` is a transposed matrix, and `4*i` is t[:, ::4]. */
#include "tools/analysis/layout.h"

#include <string.h>

#include "tools/analysis/figures.h"

#define WASTEFUL 1.5    /* times the ideal; below it an access is at worst misaligned */
#define LEAST_REUSE 8   /* of each index, for the rows of a transposed table to fill a sector */
#define VECTOR_BYTES 16 /* the alignment at which libraries use their widest accesses */

/* Some kernels run only because of a layout, whatever their accesses cost. */
static enum layout_trouble trouble_of_family(enum family family) {
    if (family == FAMILY_CONVERSION)
        return LAYOUT_CONVERSION;
    return family == FAMILY_OUTER_SOFTMAX ? LAYOUT_OUTER_SOFTMAX : LAYOUT_SOUND;
}

bool may_have_layout_trouble(const struct kernel *kernel) {
    const enum family family = family_of(kernel);
    const struct site_totals global = space_totals(kernel, SPACE_GLOBAL);
    return trouble_of_family(family) || (family != FAMILY_TUNED && excess_of(&global) > 0);
}

static bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool same_origin(const struct kernel *a, const struct kernel *b) {
    const struct launch_origin *first = &a->recorded->origin;
    const struct launch_origin *second = &b->recorded->origin;
    return first->line == second->line && same_text(first->file, second->file) &&
           same_text(first->operator_name, second->operator_name) &&
           same_text(first->autograd_node, second->autograd_node);
}

static bool is_wasteful(const struct access *access) {
    return (double)access->sum.totals.cost >= WASTEFUL * (double)access->sum.totals.ideal;
}

/* How often its range's bytes are accessed, on average. */
static double reuse_of(const struct access *access) {
    const struct traced_site *sum = &access->sum;
    return ratio(sum->totals.bytes, (int64_t)(sum->highest - sum->lowest + sum->site->width));
}

/* Neighbouring lanes load neighbouring indices, or their lower halves, and row after row loads them
 * again. */
static const struct access *find_inner_indices(const struct explanation *explanation) {
    EACH_ITEM (access, explanation->accesses) {
        const struct traced_site *sum = &access->sum;
        if (sum->site->space == SPACE_GLOBAL && sum->site->op == OP_LOAD &&
            sum->totals.cost < 3 * sum->totals.ideal &&
            2 * sum->totals.ideal * SECTOR_BYTES > sum->totals.lanes * sum->site->width &&
            reuse_of(access) >= LEAST_REUSE)
            return access;
    }
    return NULL;
}

static bool moves(const struct rule *rule, const struct digit *digit) {
    (void)rule;
    return digit->bytes && digit->size > 1;
}

/* The dimension along which neighbouring lanes lie; NULL if it does not move the address. */
static const struct digit *innermost_digit(const struct rule *rule) {
    for (const struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count;
         digit++)
        if (digit->divisor == 1 && moves(rule, digit) && digit_is_in_lanes(rule, digit))
            return digit;
    return NULL;
}

/* Columns of one tensor, as in p[:, 0] * p[:, 1], fold into one access that fills its own gaps. */
static bool has_several_pointers(const struct access *access) {
    for (size_t i = 0; i < access->copy_count; i++) {
        const struct traced_site *site = access->copies[i].site;
        if (site->sample_count && site->samples->allocation.argument != access->allocation.argument)
            return true;
    }
    return false;
}

static struct operand judge_by_rule(const struct access *access) {
    const struct digit *inner = innermost_digit(&access->rule);
    const struct digit *finest = finest_digit(&access->rule, moves);
    const int64_t width = access->sum.site->width;
    if (!inner)
        return (struct operand){0};
    const int64_t step = llabs(inner->bytes) / width;
    if (step <= 1)
        return (struct operand){.trouble = inner->top ? LAYOUT_SOUND : LAYOUT_NARROW,
                                .step = inner->size};
    if (has_several_pointers(access) && finest->source == ITERATION)
        return (struct operand){.trouble = LAYOUT_STEPPED, .step = step};
    if (finest == inner ||
        (llabs(finest->bytes) > width && digit_is_in_loop(&access->rule, finest)))
        return (struct operand){.trouble = LAYOUT_STEPPED, .step = llabs(finest->bytes) / width};
    return (struct operand){.trouble = LAYOUT_TRANSPOSED, .step = step};
}

/* Without a rule, a regular stride that reaches across the whole range leaves gaps. One that keeps
 * coming back fills them. */
static struct operand judge_by_range(const struct access *access) {
    const int64_t step = llabs(access->verdict.stride) / access->sum.site->width;
    if (step <= 1 || access->verdict.run_bytes != access->sum.site->width || !access->sum.has_range)
        return (struct operand){0};
    const bool leaves_gaps = reuse_of(access) * (double)step < WASTEFUL;
    return (struct operand){.trouble = leaves_gaps ? LAYOUT_STEPPED : LAYOUT_TRANSPOSED,
                            .step = step};
}

/* Of x[1:] and x[:-1] one is bound to be misaligned, so the view must be alone in its array. */
static bool is_misaligned_view(const struct access *access) {
    EACH_ACCESS (other, access->array)
        if (other->allocation.argument != access->allocation.argument &&
            other->sum.lowest != access->sum.lowest)
            return false;
    return access->sum.has_range && access->sum.lowest % VECTOR_BYTES &&
           excess_of(&access->sum.totals) > 0;
}

static struct operand judge_operand(const struct access *access, enum family family,
                                    const struct access *indices) {
    const bool is_plain = family == FAMILY_ELEMENTWISE || family == FAMILY_COPY;
    if (!is_wasteful(access) || access->verdict.cause == CAUSE_MISALIGNED)
        return (struct operand){
            .trouble = is_plain && is_misaligned_view(access) ? LAYOUT_MISALIGNED : LAYOUT_SOUND};
    if (family == FAMILY_GATHER)
        return (struct operand){.trouble = indices ? LAYOUT_INNER_GATHER : LAYOUT_SOUND};
    if (family == FAMILY_JOIN)
        return (struct operand){.trouble = access->sum.site->op == OP_STORE && !access->rule.row
                                               ? LAYOUT_INNER_JOIN
                                               : LAYOUT_SOUND};
    const struct operand operand =
        rule_is_plain(&access->rule) ? judge_by_rule(access) : judge_by_range(access);
    const bool has_gaps = operand.trouble == LAYOUT_STEPPED && reuse_of(access) * WASTEFUL < 1;
    return is_plain || has_gaps ? operand : (struct operand){0};
}

/* The kernel's pointers stand in the order of the operator's operands. */
static size_t input_number(const struct explanation *explanation, const struct access *access) {
    uint64_t loaded = 0; /* a bit for each pointer that is loaded from */
    const struct pointer_argument *own = access->allocation.argument;
    EACH_ITEM (other, explanation->accesses) {
        const struct pointer_argument *pointer = other->allocation.argument;
        if (other->sum.site->space != SPACE_GLOBAL || other->sum.site->op != OP_LOAD)
            continue;
        if (!pointer || !own || pointer->order >= 64 || own->order >= 64 || pointer->is_repeated)
            return 0;
        loaded |= UINT64_C(1) << pointer->order;
    }
    if (__builtin_popcountll(loaded) < 2)
        return 0;
    return 1 + (size_t)__builtin_popcountll(loaded & ((UINT64_C(1) << own->order) - 1));
}

static int by_excess(const void *left, const void *right) {
    const struct access *a = ((const struct operand *)left)->access;
    const struct access *b = ((const struct operand *)right)->access;
    const int order = ORDER(excess_of(&b->sum.totals), excess_of(&a->sum.totals));
    return order ? order : ORDER(a, b);
}

/* An operator that is not in place makes its own result, as pad does, so the caller has no say in
 * how that is written. Joins and scatters write where their arguments say. */
static bool writes_own_result(const struct kernel *kernel, const struct access *access) {
    const struct launch_origin *origin = &kernel->recorded->origin;
    const enum family family = family_of(kernel);
    const char *called = origin->operator_name;
    if (access->sum.site->op == OP_LOAD || family == FAMILY_JOIN || family == FAMILY_GATHER)
        return false;
    return called && *called && called[strlen(called) - 1] != '_' && !origin->autograd_node;
}

struct layout_fix *find_layout_fix(const struct kernel *kernel) {
    const struct explanation *explanation = kernel->explanation;
    const enum family family = family_of(kernel);
    if (!may_have_layout_trouble(kernel))
        return NULL;
    struct layout_fix *fix = allocate(1, sizeof *fix);
    if (trouble_of_family(family)) {
        *APPEND(fix->operands) = (struct operand){.trouble = trouble_of_family(family),
                                                  .access = explanation->accesses.items};
        return fix;
    }
    fix->indices = family == FAMILY_GATHER ? find_inner_indices(explanation) : NULL;
    EACH_ITEM (access, explanation->accesses) {
        if (access->sum.site->space != SPACE_GLOBAL || access == fix->indices ||
            writes_own_result(kernel, access))
            continue;
        struct operand operand = judge_operand(access, family, fix->indices);
        operand.access = access;
        operand.is_several = has_several_pointers(access);
        if (access->sum.site->op == OP_LOAD && family == FAMILY_ELEMENTWISE && !operand.is_several)
            operand.number = input_number(explanation, access);
        if (operand.trouble)
            *APPEND(fix->operands) = operand;
        else
            fix->broadcasts |= reuse_of(access) >= 2;
    }
    SORT(fix->operands, by_excess);
    return fix->operands.count ? fix : NULL;
}
