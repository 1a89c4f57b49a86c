/* What the reasons in a recording mean. */
#ifndef SECTORLENS_WORDING_REASONS_H
#define SECTORLENS_WORDING_REASONS_H

/* NULL for a reason that this release does not know, and for NULL. */
const char *meaning_of(const char *reason);

#endif
