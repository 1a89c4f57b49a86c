/* The metric names that a chip has, and the older names that stand for them. */
#ifndef SECTORLENS_CATALOG_H
#define SECTORLENS_CATALOG_H

#include "collector/vendor/cupti_library.h"

struct older_name {
    const char *name;
    const char *today; /* one or more metrics, separated by commas */
};

extern const struct older_name older_names[];
extern const size_t older_name_count;

/* NULL if CUPTI does not take the chip; `error` may be NULL. */
CUpti_Profiler_Host_Object *catalog_open(const struct chip *chip, struct error *error);
void catalog_close(CUpti_Profiler_Host_Object *host);

/* What CUPTI needs to collect a set of metrics, and to work out their values. */
struct configuration {
    CUpti_Profiler_Host_Object *host;
    uint8_t *image;
    size_t size;
    size_t passes; /* 0 if a name is unknown */
};

/* Replaces `configuration`, which starts as zeros. Returns its passes. */
size_t catalog_configure(struct configuration *configuration, const struct chip *chip,
                         const char **names, size_t count);
void configuration_forget(struct configuration *configuration);

/* Starts the profiler's target side, and describes the chip of a device whose context is current
 * or, with less, of one that has none. */
CUptiResult catalog_chip_of(int device, struct chip *chip);

/* Calls `visit` with each metric's base name, and the suffix that it takes by default. */
void catalog_each(CUpti_Profiler_Host_Object *host,
                  void (*visit)(void *data, const char *name, const char *suffix), void *data);

/* Words the error for a name that `chip` lacks, with the nearest known ones. Returns false. */
bool catalog_refuse(const struct chip *chip, const char *name, struct error *error);

#endif
