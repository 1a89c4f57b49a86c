/* Fits the time model's FITTED constants to a recording of the gallery, and prints a name and a
 * value on each line. The error is that of each kernel's modelled time, and of each speed-up. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tools/analysis/time/average.h"
#include "tools/analysis/time/constants.h"
#include "tools/analysis/time/gains.h"
#include "tools/load/load.h"
#include "tools/verbs/stages.h"

#define SMALL_ERROR 0.1 /* as a logarithm; larger ones count linearly, so no one pair rules */
#define FIRST_STEP 1.5
#define ROUNDS 20 /* the last step is about 1.006 */

struct pair {
    struct timed_launch slow, fixed;
    struct traced_launch predicted; /* no sites unless one fix is advised */
};

typedef LIST(struct pair) pair_list;

static struct time_constants tried;

static struct kernel *kernel_named(const struct profile *profile, const char *name) {
    EACH_ITEM (kernel, profile->kernels) {
        if (strcmp((*kernel)->recorded->base_name, name) == 0) {

            return *kernel;
        }
    }
    die("%s has no kernel %s", profile->recording->path, name);
}

static struct pair pair_named(const struct profile *profile, const char *name) {
    const struct kernel *slow = kernel_named(profile, format("%s_slow", name));
    const struct kernel *fixed = kernel_named(profile, format("%s_fixed", name));
    const struct gain *first = slow->time->gains.items;
    struct pair pair = {.slow = slow->time->launch, .fixed = fixed->time->launch};
    pair.slow.constants = pair.fixed.constants = &tried;
    if (first && !first->companions)
        pair.predicted = with_gain(slow, &pair.slow.traced, first);
    return pair;
}

static double error_of(double predicted, double measured) {
    return hypot(log(predicted / measured), SMALL_ERROR);
}

static double total_error(const pair_list *pairs) {
    double sum = 0;
    EACH_ITEM (pair, *pairs) {
        const double before = pair->slow.figures[DURATION_NS];
        const double after = pair->fixed.figures[DURATION_NS];
        sum += error_of(time_account(&pair->slow).modelled_ns, before);
        sum += error_of(time_account(&pair->fixed).modelled_ns, after);
        if (pair->predicted.site_count)
            sum += error_of(time_predict(&pair->slow, &pair->predicted).ns, after);
    }
    return sum;
}

/* Multiplies one constant by `factor` for as long as that helps. */
static void descend(double *constant, double factor, const pair_list *pairs) {
    double error = total_error(pairs);
    double previous;
    do {
        previous = error;
        *constant *= factor;
        error = total_error(pairs);
    } while (error < previous);
    *constant /= factor;
}

#define LEAVE(name, value, meaning)
#define ENTRY(name, value, meaning) {#name, &tried.name},

int main(int argc, char **argv) {
    static const struct selection everything;
    static const struct {
        const char *name;
        double *value;
    } fitted[] = {TIME_CONSTANTS(LEAVE, ENTRY)};
    pair_list pairs = {0};
    if (argc < 3)
        die("usage: fit_constants DATABASE PAIR...");
    const struct profile *profile = read_profile(recording_open(argv[1], &everything, 0));
    explain_first_kernels(profile, 0);
    for (int i = 2; i < argc; i++)
        *APPEND(pairs) = pair_named(profile, argv[i]);

    tried = hopper_constants;
    for (int round = 0; round < ROUNDS; round++) {
        const double step = pow(FIRST_STEP, pow(0.8, round));
        for (size_t i = 0; i < COUNT_OF(fitted); i++) {
            descend(fitted[i].value, step, &pairs);
            descend(fitted[i].value, 1 / step, &pairs);
        }
    }
    for (size_t i = 0; i < COUNT_OF(fitted); i++)
        printf("%s %.4g\n", fitted[i].name, *fitted[i].value);
    return 0;
}
