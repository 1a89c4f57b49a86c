/* The source behind a cubin's code. A file is read once and kept for good, so rows can point into
 * it. One that is gone, or has changed size since it was compiled, gives lines without text. One
 * thread calls these at a time. */
#ifndef SECTORLENS_SOURCES_H
#define SECTORLENS_SOURCES_H

#include "collector/lanes/cubin.h"
#include "schema/rows.h"

/* Sets the file, the first and last line, and the text around them. */
void sources_describe_function(struct function_row *function, const struct cubin *cubin,
                               uint32_t section);

/* From its `pc`, sets the file, the line, the source and the frames. */
void sources_describe_site(struct site_row *site, const struct cubin *cubin, uint32_t section);

#endif
