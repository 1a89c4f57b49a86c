/* tensor_layout, in the caller's terms. */
#ifndef SECTORLENS_WORDING_LAYOUT_H
#define SECTORLENS_WORDING_LAYOUT_H

#include "tools/analysis/layout.h"

/* Which operand wastes, and what it looks like. */
const char *layout_cause_text(const struct kernel *kernel, const struct layout_fix *fix);

/* What to change in the calling code, and what must hold for that to gain. */
const char *layout_text(const struct kernel *kernel, const struct layout_fix *fix);
const char *layout_assumes(const struct kernel *kernel, const struct layout_fix *fix);

#endif
