/* What must happen even while the program makes no CUDA call: old figures are drained, and stalls
 * are reported. Each has a thread, since a drain can be what is stalled. */
#ifndef SECTORLENS_KEEPER_H
#define SECTORLENS_KEEPER_H

/* `command` is the program's, and lasts until keeper_stop. */
void keeper_start(const char *command);

/* The draining ends first: the last drain, at exit, can stall too. */
void keeper_stop_draining(void);
void keeper_stop(void);

#endif
