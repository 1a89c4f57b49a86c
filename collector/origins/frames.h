/* Gives frames their names, lines and source, once each. One thread calls these. */
#ifndef SECTORLENS_ORIGINS_FRAMES_H
#define SECTORLENS_ORIGINS_FRAMES_H

#include "collector/origins/stack.h"
#include "schema/rows.h"

/* Reads the debug information of the user's own objects, for all of a list of stacks at once. */
void frames_look_up_lines(const struct raw_stack *stacks);

/* The innermost of the functions at that place. It is kept for good. NULL without memory. */
const struct host_frame_row *frames_at(const struct raw_frame *raw);

#endif
