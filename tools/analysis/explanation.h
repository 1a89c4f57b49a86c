/* Why a traced launch moves what it does, and what to change about it. */
#ifndef SECTORLENS_EXPLANATION_H
#define SECTORLENS_EXPLANATION_H

#include "tools/analysis/launch.h"
#include "tools/analysis/rules/rule.h"

enum cause {
    CAUSE_CONTENDED,
    CAUSE_BROADCAST,
    CAUSE_IDEAL,
    CAUSE_BANK_CONFLICT,
    CAUSE_INACTIVE_LANES,
    CAUSE_BLOCK_SHAPE,
    CAUSE_INTERLEAVED,
    CAUSE_MISALIGNED,
    CAUSE_STRIDED,
    CAUSE_SCATTERED,
    CAUSE_OTHER_SIDE,
    CAUSE_UNKNOWN /* there is excess, and no sample of it */
};

/* For JSON and CSV. NULL for CAUSE_UNKNOWN. */
extern const char *const cause_names[CAUSE_UNKNOWN + 1];

/* Who uses the rest of the sectors that a request fetches. */
enum gaps {
    GAPS_UNKNOWN,
    GAPS_UNUSED, /* by every access of the whole launch */
    GAPS_OWN_ITERATIONS,
    GAPS_OWN_INSTRUCTIONS,
    GAPS_OTHER_THREADS,
};

struct verdict {
    enum cause cause;
    enum gaps gaps;
    const struct sample_row *sample; /* the request that it was judged on; may be NULL */

    /* That request's addresses, as runs without gaps. */
    int64_t runs, run_bytes; /* how many, and the longest */
    int64_t stride;          /* from one run to the next; 0 if that is not regular */
    bool rows_from_data;     /* the runs lie in rows that loaded values choose */

    int other_axis;  /* a thread dimension, 1 or 2, that would be contiguous; else 0 */
    int64_t offset;  /* misaligned: how far into a sector the request starts */
    int64_t pitch;   /* misaligned: a step between rows that is not whole sectors, or 0 */
    double crowding; /* contended: updates for each address, in a block or else in the launch */
    bool crowded_in_block;
};

enum note_kind {
    NOTE_ALIGNED_NEIGHBOUR, /* `site`, `number` bytes away, is aligned, so no shift can help */
    NOTE_MANY_LINES,
    NOTE_PAIRED_LANES, /* a request would take `number` wavefronts if its lanes paired up */
    NOTE_EARLY_ITERATIONS,
};

struct note {
    enum note_kind kind;
    int64_t number;
    const struct site_row *site;
};

/* One subscript in the source: the instructions that the compiler made of it, taken together. */
struct access {
    struct copy *copies;
    size_t copy_count;
    struct traced_site sum; /* of the copies; its range is the samples' unless `has_range` */
    bool straight, spread;  /* as in its loop */
    bool is_fields; /* its copies are a struct's fields, and not an unrolled loop's rounds */
    struct allocation_row allocation;
    struct array *array;
    struct rule rule;
    struct verdict verdict;
    LIST(const struct fix *) fixes; /* best first */
    LIST(struct note) notes;
};

/* Accesses whose addresses overlap. */
struct array {
    struct access *accesses;
    size_t access_count;
    uint64_t lowest, highest;
    uint32_t widest;
};

/* What looks at all of an array's accesses gives up beyond this many. */
#define MAX_ARRAY_ACCESSES 128

#define EACH_ACCESS(each, array)                                                                   \
    for (const struct access *each = (array)->accesses;                                            \
         each < (array)->accesses + MIN((array)->access_count, MAX_ARRAY_ACCESSES); each++)

struct explanation {
    struct traced_launch launch;
    LIST(struct access) accesses; /* those of an array stand together */
    struct access **of_site;      /* in the order of the launch's sites */
    LIST(struct fix *) fixes;     /* best first */
};

/* The result points into the launch's sites. */
struct explanation *explain_launch(const struct traced_launch *launch);

/* The same without fixes and notes, for a kernel that the user cannot edit. */
struct explanation *judge_launch(const struct traced_launch *launch);

/* The stages of explain_launch, in their order. */
void find_accesses(struct explanation *explanation);
void judge_access(struct access *access, const struct shape *shape);
void add_notes(struct access *access);
void find_fixes(struct explanation *explanation);

/* The access's own, unless this one of its instructions wastes nothing. */
struct verdict verdict_of_site(const struct access *access, const struct traced_site *site);

/* The address in terms of one instruction's own requests, where the copies allow that. May be NULL.
 */
expression rule_of_site(const struct access *access, const struct traced_site *site);

#endif
