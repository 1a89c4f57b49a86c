/* Rules with a loaded value in them: a row is chosen by data, and walked in a regular way. */
#ifndef SECTORLENS_RULE_ROWS_H
#define SECTORLENS_RULE_ROWS_H

#include "tools/analysis/rules/rule.h"

/* Each thread, group of lanes or block keeps one row through the whole loop, as in
 * `table[id[i] * 96 + c]`. `copies` are those that `loop` was folded from. */
bool rule_fit_rows(struct rule *rule, const struct loop *loop, const struct copy *copies,
                   size_t count);

/* Every lane takes another row, and the column follows a rule: `w[id[i % n] * c + i / n]`. `index`
 * holds the rules of the launch's loads, one of which may have loaded the rows' numbers. */
bool rule_fit_columns(struct rule *rule, const struct loop *loop, const struct rule *const *index,
                      size_t index_count);

/* The lanes follow a rule within each request, and nothing else does. */
bool rule_fit_lanes(struct rule *rule, const struct loop *loop);

#endif
