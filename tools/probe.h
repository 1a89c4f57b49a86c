/* Questions to the GPU that `record`, `metrics` and `doctor` share. */
#ifndef SECTORLENS_PROBE_H
#define SECTORLENS_PROBE_H

#include "collector/vendor/cupti_library.h"
#include "common/options.h"

/* Whose metric names are used where there is no GPU to ask. */
#define CHIP_WITHOUT_GPU "GH100"

/* Starts the driver. 0, with the cause, if there is no GPU. */
int probe_devices(struct error *error);

/* The first GPU's chip. False if there is none, or CUPTI, which must be loaded, cannot tell. */
bool probe_chip(struct chip *chip);

/* Really starts the counters. Returns NULL if they work, else a reason such as "counters_denied".
 */
const char *probe_counters(int device, struct error *error);

/* Launches one kernel, which stores TRIAL_SECTORS sectors, and waits for it. */
#define TRIAL_SECTORS 8
bool probe_launch(int device, struct error *error);

/* From the driver's settings and this process's capabilities, without starting anything. */
bool counters_surely_allowed(void);

/* The collector that belongs to this command. */
bool find_collector(char path[PATH_MAX], struct error *error);

#endif
