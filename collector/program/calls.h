/* The program's CUDA calls, as either CUPTI or the Sanitizer API reports them. */
#ifndef SECTORLENS_CALLS_H
#define SECTORLENS_CALLS_H

#include "collector/vendor/driver.h"

struct api_call {
    bool runtime; /* of the runtime API, not the driver's */
    bool entering;
    uint32_t id;
    const char *name;
    const char *const *symbol; /* read only for a launch that failed */
    const void *arguments;
    void *result; /* an int, valid on leaving */
    CUcontext context;
    uint32_t correlation; /* CUPTI's number for the call, which its records of the work repeat */
};

void calls_observe(const struct api_call *call);
void calls_context_ends(CUcontext context);

/* Whether this thread is in the collector's own code. */
bool calls_are_ours(void);

/* This thread is the collector's, so none of its calls is the program's. */
void calls_disown_thread(void);

/* The runtime's calls that can fail before they reach the driver. Both libraries use these ids. */
extern const uint32_t runtime_call_ids[];
extern const size_t runtime_call_count;

#endif
