/* The collector's own threads. */
#ifndef SECTORLENS_THREADS_H
#define SECTORLENS_THREADS_H

#include <pthread.h>

#include "common/base.h"

/* The thread takes none of the program's signals. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* These give up after `patience` nanoseconds, and then return false. */
bool thread_join(pthread_t thread, int64_t patience);
bool lock_within(pthread_mutex_t *lock, int64_t patience);

/* Waits for a signal, or until `deadline` by now_ns. */
void wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline);

#endif
