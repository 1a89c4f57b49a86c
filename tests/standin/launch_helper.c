/* What launcher.py cannot do in Python. It has debug information, like a user's own extension. */
#include <cuda.h>
#include <semaphore.h>

#include "common/base.h"

void launch_once(CUfunction kernel, void **arguments);
void launch_between(sem_t *ready, sem_t *start, sem_t *done, CUfunction kernel, void **arguments);
void launch_forever(CUcontext context, CUfunction kernel, void **arguments);

static volatile CUresult result; /* storing it rules out a tail call */

static inline __attribute__((always_inline)) void launch(CUfunction kernel, void **arguments) {
    result = cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, NULL, arguments, NULL);
}

void launch_once(CUfunction kernel, void **arguments) {
    launch(kernel, arguments);
}

void launch_between(sem_t *ready, sem_t *start, sem_t *done, CUfunction kernel, void **arguments) {
    sem_post(ready);
    sem_wait(start);
    launch(kernel, arguments);
    sem_post(done);
}

void launch_forever(CUcontext context, CUfunction kernel, void **arguments) {
    cuCtxSetCurrent(context);
    for (;; sleep_us(20))
        launch(kernel, arguments);
}
