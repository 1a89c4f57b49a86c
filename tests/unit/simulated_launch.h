/* Runs a kernel's subscripts lane by lane, and keeps what the device patch would keep. */
#ifndef SECTORLENS_TESTS_SIMULATED_LAUNCH_H
#define SECTORLENS_TESTS_SIMULATED_LAUNCH_H

#include "tools/analysis/fixes/fix.h"

#define MAX_SUBSCRIPTS 8

/* Expressions are in the language of `model --index`. Members left at zero have plain defaults. */
struct subscript {
    const char *index;  /* in elements */
    const char *unless; /* a lane is idle where this is above 0 */
    enum space space;
    enum op op;
    enum instruction instruction;
    uint32_t width;
    int array, line;
    int64_t iterations;
    int64_t unrolled; /* copies in the loop's body; one more instruction takes what is left */
};

struct made_up_kernel {
    struct shape shape; /* a dimension of 0 is 1 */
    struct subscript subscripts[MAX_SUBSCRIPTS];
};

const struct explanation *explain_kernel(const struct made_up_kernel *kernel);

/* The access that holds the first instruction of subscript `number`. */
const struct access *access_of(const struct explanation *explanation, size_t number);

/* Over all the subscripts in `space`. */
struct site_totals kernel_totals(const struct made_up_kernel *kernel, enum space space);

/* Whether each instruction's printed rule, if it has one, gives all of its addresses. */
bool rules_hold(const struct made_up_kernel *kernel, const struct explanation *explanation);

#endif
