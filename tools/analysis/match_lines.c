/* Pairs the lines of a kernel before and after an edit. Lines move, so they are paired by their
 * text: first those that read the same, and then those that keep most of their names. A line that
 * resembles none was added or removed. */
#include <ctype.h>

#include "tools/analysis/compare.h"
#include "tools/analysis/figures.h"

#define MOST_NAMES 32 /* of a line */
#define WINDOW 64     /* the unpaired lines that an edited one is held against */
#define LEAST_LIKENESS 0.5

struct candidate {
    const struct source_line *line;
    uint64_t key; /* equal for lines that read the same */
    struct candidate *partner;
};

typedef LIST(struct candidate) candidates;

/* Without its text, a line is known by its number. */
static uint64_t key_of(const struct site_row *row) {
    uint64_t key = (uint64_t)row->space * OP_COUNT + row->op;
    if (!row->source)
        return row->file ? hash_bytes(key, &row->line, sizeof row->line) : key;
    for (const char *c = row->source; *c; c++)
        if (!isspace((unsigned char)*c))
            key = hash_bytes(key, c, 1);
    return key;
}

static int by_place(const void *left, const void *right) {
    return source_order(((const struct candidate *)left)->line->row,
                        ((const struct candidate *)right)->line->row);
}

static candidates candidates_of(const struct kernel *kernel) {
    candidates list = {0};
    EACH_ITEM (line, kernel->lines)
        *APPEND(list) = (struct candidate){.line = line, .key = key_of(line->row)};
    SORT(list, by_place);
    return list;
}

typedef LIST(struct candidate *) choices;

static choices unpaired(const candidates *all) {
    choices list = {0};
    EACH_ITEM (candidate, *all)
        if (!candidate->partner)
            *APPEND(list) = candidate;
    return list;
}

static void pair(struct candidate *a, struct candidate *b) {
    a->partner = b;
    b->partner = a;
}

static int by_key(const void *left, const void *right) {
    const struct candidate *a = *(struct candidate *const *)left;
    const struct candidate *b = *(struct candidate *const *)right;
    return a->key != b->key ? ORDER(a->key, b->key) : ORDER(a, b);
}

static void pair_equal(choices old, choices new) {
    SORT(old, by_key);
    SORT(new, by_key);
    for (size_t i = 0, j = 0; i < old.count && j < new.count;) {
        if (old.items[i]->key < new.items[j]->key)
            i++;
        else if (old.items[i]->key > new.items[j]->key)
            j++;
        else
            pair(old.items[i++], new.items[j++]);
    }
    free(old.items);
    free(new.items);
}

/* The distinct identifiers of a line, as hashes. */
struct names {
    uint64_t hashes[MOST_NAMES];
    bool is_array[MOST_NAMES];
    size_t count, arrays;
};

static size_t find_name(const struct names *names, uint64_t hash) {
    size_t at = 0;
    while (at < names->count && names->hashes[at] != hash)
        at++;
    return at;
}

static struct names names_in(const char *text) {
    struct names names = {0};
    while (text && *text && names.count < MOST_NAMES) {
        size_t length = 0;
        while (isalnum((unsigned char)text[length]) || text[length] == '_')
            length++;
        uint64_t hash = hash_bytes(0, text, length);
        if (length && !isdigit((unsigned char)*text) && find_name(&names, hash) == names.count) {
            names.is_array[names.count] = text[length] == '[';
            names.arrays += text[length] == '[';
            names.hashes[names.count++] = hash;
        }
        text += MAX(length, 1);
    }
    return names;
}

/* The share of their names that two lines have in common, from 0 to 1. Indices are what a fix
 * changes, so lines that index the same arrays are alike, and lines that share none are not. A
 * field that became an array counts as the same one. */
static double likeness(const struct names *a, const struct names *b) {
    double common = 0;
    double arrays = 0;
    for (size_t i = 0; i < a->count; i++) {
        size_t at = find_name(b, a->hashes[i]);
        common += at < b->count;
        arrays += at < b->count && (a->is_array[i] || b->is_array[at]);
    }
    double by_names = common > 0 ? 2 * common / (double)(a->count + b->count) : 0;
    if (!a->arrays || !b->arrays)
        return by_names;
    return arrays > 0 ? (by_names + MIN(2 * arrays / (double)(a->arrays + b->arrays), 1)) / 2 : 0;
}

static bool same_kind(const struct site_row *a, const struct site_row *b) {
    return a->space == b->space && a->op == b->op;
}

static void pair_edited(choices old, choices new) {
    struct names *old_names = allocate(old.count, sizeof *old_names);
    for (size_t i = 0; i < old.count; i++)
        old_names[i] = names_in(old.items[i]->line->row->source);
    for (size_t j = 0; j < new.count; j++) {
        const struct site_row *row = new.items[j]->line->row;
        struct names names = names_in(row->source);
        struct candidate *best = NULL;
        double most = 0;
        size_t middle = j * old.count / new.count;
        for (size_t i = middle - MIN(middle, WINDOW); i < MIN(middle + WINDOW, old.count); i++) {
            if (old.items[i]->partner || !same_kind(old.items[i]->line->row, row))
                continue;
            double alike = likeness(&old_names[i], &names);
            if (alike >= LEAST_LIKENESS && alike > most) {
                best = old.items[i];
                most = alike;
            }
        }
        if (best)
            pair(best, new.items[j]);
    }
    free(old_names);
    free(old.items);
    free(new.items);
}

/* The kernel's one line of this kind, or NULL. */
static struct candidate *only_one(const candidates *all, const struct site_row *kind) {
    struct candidate *found = NULL;
    EACH_ITEM (candidate, *all) {
        if (same_kind(candidate->line->row, kind) && found)
            return NULL;
        if (same_kind(candidate->line->row, kind))
            found = candidate;
    }
    return found;
}

/* Where there is no text to go by, a kernel's only load before is its only load after. */
static void pair_sole(const candidates *old, const candidates *new) {
    for (enum space space = 0; space < SPACE_COUNT; space++) {
        for (enum op op = 0; op < OP_COUNT; op++) {
            struct site_row kind = {.space = space, .op = op};
            struct candidate *a = only_one(old, &kind);
            struct candidate *b = only_one(new, &kind);
            if (a && b && !a->partner && !b->partner &&
                !(a->line->row->source && b->line->row->source))
                pair(a, b);
        }
    }
}

static enum change change_of(const struct kernel_pair *kernels, const struct source_line *old,
                             const struct source_line *new, double tolerance) {
    enum change change = trend(ratio(old->totals.cost, old->totals.ideal),
                               ratio(new->totals.cost, new->totals.ideal), tolerance);
    if (change != CHANGE_SAME || kernels->work.change == CHANGE_SAME || kernels->scale != 1)
        return change;
    return trend(line_cost_per_launch(old), line_cost_per_launch(new), tolerance);
}

line_pairs match_lines(const struct kernel_pair *kernels, double tolerance) {
    candidates old = candidates_of(kernels->old);
    candidates new = candidates_of(kernels->new);
    line_pairs pairs = {0};
    pair_equal(unpaired(&old), unpaired(&new));
    pair_edited(unpaired(&old), unpaired(&new));
    pair_sole(&old, &new);
    EACH_ITEM (after, new) {
        struct line_pair *line = APPEND(pairs);
        *line = (struct line_pair){.new = after->line, .change = CHANGE_ADDED};
        if (after->partner) {
            line->old = after->partner->line;
            line->change = change_of(kernels, line->old, line->new, tolerance);
        }
    }
    EACH_ITEM (before, old)
        if (!before->partner)
            *APPEND(pairs) = (struct line_pair){.old = before->line, .change = CHANGE_REMOVED};
    free(old.items);
    free(new.items);
    return pairs;
}
