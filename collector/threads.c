#include "collector/threads.h"

#include <signal.h>
#include <time.h>

static struct timespec to_timespec(int64_t nanoseconds) {
    return (struct timespec){.tv_sec = nanoseconds / SECOND, .tv_nsec = nanoseconds % SECOND};
}

static struct timespec wall_clock_in(int64_t span) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return to_timespec(now.tv_sec * SECOND + now.tv_nsec + span);
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all;
    sigset_t program;
    sigfillset(&all); /* SIGXFSZ too, which would end the program for our file's sake */
    pthread_sigmask(SIG_SETMASK, &all, &program);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &program, NULL);
    return started;
}

bool thread_join(pthread_t thread, int64_t patience) {
    struct timespec deadline = wall_clock_in(patience);
    return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

bool lock_within(pthread_mutex_t *lock, int64_t patience) {
    struct timespec deadline = wall_clock_in(patience);
    return pthread_mutex_timedlock(lock, &deadline) == 0;
}

void wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline) {
    struct timespec time = to_timespec(deadline);
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &time);
}
