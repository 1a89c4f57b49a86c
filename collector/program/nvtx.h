/* The program's open NVTX ranges. NVTX calls this library directly, in every mode. */
#ifndef SECTORLENS_NVTX_H
#define SECTORLENS_NVTX_H

#include <stdbool.h>

/* This thread's pushed ranges as "outer/inner", or else the newest start/end range; NULL if there
 * is none. The caller frees it. */
char *nvtx_describe(void);

bool nvtx_inside(const char *filter);
bool nvtx_another_thread_inside(const char *filter);

#endif
