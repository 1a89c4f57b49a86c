/* The calling thread's native frames. */
#ifndef SECTORLENS_ORIGINS_NATIVE_H
#define SECTORLENS_ORIGINS_NATIVE_H

#include "collector/origins/stack.h"

/* The addresses from `start` up to `end`. */
struct span {
    uintptr_t start, end;
};

/* The loaded segment that holds `address`; empty if none does. */
struct span native_segment(const void *address);

#define MAX_NATIVE_FRAMES 192

/* Innermost first, up to the first that lies in `stop`. Returns how many. */
size_t native_addresses(uintptr_t addresses[MAX_NATIVE_FRAMES], struct span stop);

/* Fills in the address, the file and the offset. False for code that came from no file. */
bool native_locate(struct raw_frame *frame, uintptr_t address);

#endif
