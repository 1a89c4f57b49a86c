/* Findings, in words. */
#ifndef SECTORLENS_WORDING_FINDINGS_H
#define SECTORLENS_WORDING_FINDINGS_H

#include "tools/analysis/findings.h"

struct worded_finding {
    const char *kind, *reason, *text;
    int64_t launch_id; /* the first that it concerns, or UNKNOWN */
    int64_t launches;  /* UNKNOWN if it is not about launches */
};

struct worded_finding word_finding(const struct recording *recording,
                                   const struct finding *finding);

#endif
