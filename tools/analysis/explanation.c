#include "tools/analysis/explanation.h"

struct explanation *judge_launch(const struct traced_launch *launch) {
    struct explanation *explanation = allocate(1, sizeof *explanation);
    explanation->launch = *launch;
    find_accesses(explanation);
    EACH_ITEM (access, explanation->accesses)
        judge_access(access, &launch->shape);
    return explanation;
}

struct explanation *explain_launch(const struct traced_launch *launch) {
    struct explanation *explanation = judge_launch(launch);
    find_fixes(explanation);
    EACH_ITEM (access, explanation->accesses)
        add_notes(access);
    return explanation;
}

expression rule_of_site(const struct access *access, const struct traced_site *site) {
    const struct copy *copy = access->copies;
    const expression address = access->rule.pattern.address;
    while (copy->site != site)
        copy++;
    if (!address || access->rule.ragged || copy->first == UNKNOWN)
        return address;
    const bool repeats =
        access->rule.pattern.iterations > copy->first + copy->step && !access->straight;
    const expression replacements[VARIABLE_COUNT] = {
        [ITERATION] = offset_by(times(variable(ITERATION), repeats ? copy->step : 0), copy->first)};
    return simplified(substitute(address, replacements));
}
