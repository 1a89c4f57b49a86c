/* Whose code a path leads to. */
#ifndef SECTORLENS_PATHS_H
#define SECTORLENS_PATHS_H

#include "common/base.h"

/* Toolkits, system headers and Triton's own library, however they were installed. */
bool path_is_toolkit(const char *path);

/* Whether source there is the user's own: not the toolkit's, an installed package's, or generated.
 */
bool source_is_own(const char *path);

/* The same for a frame of a stack. `function` may be NULL. */
bool frame_is_own(const char *path, const char *function);

/* The same for an executable or a shared library. */
bool object_is_own(const char *path);

/* Whether a compiler such as torch.compile wrote the source. */
bool source_is_generated(const char *path);

#endif
