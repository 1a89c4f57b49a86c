/* Has CUPTI pass the program's calls to calls.h. */
#ifndef SECTORLENS_CUPTI_CALLS_H
#define SECTORLENS_CUPTI_CALLS_H

#include "schema/rows.h"

/* Loads CUPTI, and describes it in `run`. */
bool cupti_calls_subscribe(struct run_row *run, struct error *error);

#endif
