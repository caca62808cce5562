// A pool of threads that share out tasks. The caller works too, and waits only for tasks that have been begun,
// so a worker that is asleep, or whose core another program has taken, delays nothing.
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "kernel.h"

// Yields that an idle worker waits through before it sleeps: enough to bridge the gap between two layers.
enum { PATIENCE = 2000, SPINS_BEFORE_YIELD = 100000, STACK_BYTES = 8 << 20 };

static pthread_mutex_t in_use = PTHREAD_MUTEX_INITIALIZER, bedroom = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t alarm_bell = PTHREAD_COND_INITIALIZER;
static atomic_llong unclaimed, unfinished;
static atomic_int sleepers, wanted;
static int started;
static struct {
    Task task;
    const void *work;
    int64_t count;
} job;

static void drain(void) {
    // A claim keeps the job from ending, so the job is read only after one.
    for (int64_t left; (left = atomic_fetch_sub(&unclaimed, 1)) > 0; unfinished--) job.task(job.work, job.count - left);
}

static bool has_work(intptr_t worker) { return unclaimed > 0 && worker < wanted; }

static void *serve(void *number) {
    const intptr_t worker = (intptr_t)number;
    for (;;) {
        for (int waited = 0; waited < PATIENCE; waited++) {
            if (has_work(worker)) drain(), waited = 0;
            else sched_yield();
        }
        pthread_mutex_lock(&bedroom);
        for (sleepers++; !has_work(worker);) pthread_cond_wait(&alarm_bell, &bedroom);
        sleepers--;
        pthread_mutex_unlock(&bedroom);
    }
    return 0;
}

static void start_workers(void) {
    sigset_t every, before;  // signals must reach Python's threads
    pthread_attr_t options;
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &before);
    pthread_attr_init(&options);
    pthread_attr_setstacksize(&options, STACK_BYTES);
    for (pthread_t thread; started < wanted; started++) pthread_create(&thread, &options, serve, (void *)(intptr_t)started);
    pthread_attr_destroy(&options);
    pthread_sigmask(SIG_SETMASK, &before, 0);
}

void run_tasks(Task task, const void *work, int64_t count, int threads) {
    if (count < 2 || threads < 2 || pthread_mutex_trylock(&in_use)) {
        for (int64_t index = 0; index < count; index++) task(work, index);
        return;
    }
    wanted = threads - 1;
    if (started < wanted) start_workers();
    job.task = task, job.work = work, job.count = count;
    unfinished = count;
    unclaimed = count;
    if (sleepers) {
        pthread_mutex_lock(&bedroom);
        pthread_cond_broadcast(&alarm_bell);
        pthread_mutex_unlock(&bedroom);
    }
    drain();
    for (int64_t spins = 0; unfinished; spins++)
        if (spins > SPINS_BEFORE_YIELD) sched_yield();
    pthread_mutex_unlock(&in_use);
}
