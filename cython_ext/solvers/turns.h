/* Counters by which threads share work that is too brief for a lock or a wake-up. */
#ifndef SVMSTRUCT_TURNS_H
#define SVMSTRUCT_TURNS_H

#ifdef _WIN32
#include <windows.h>
#define advance_from(counter, from) (InterlockedCompareExchange(counter, from + 1, from) == from)
#define count_up(counter) InterlockedIncrement(counter)
#define count_of(counter) InterlockedOr(counter, 0)
#define doze() SwitchToThread()
#else
#include <time.h>
#define advance_from(counter, from) __sync_bool_compare_and_swap(counter, from, from + 1)
#define count_up(counter) __atomic_fetch_add(counter, 1, __ATOMIC_ACQ_REL)
#define count_of(counter) __atomic_load_n(counter, __ATOMIC_ACQUIRE)
#define doze() nanosleep(&(struct timespec){0, 1000}, NULL)
#endif

/* A long wait means that another thread has lost its core, and may need this one. */
static inline void wait_for(long *counter, long count) {
    for (long tries = 0; count_of(counter) < count; tries++)
        if (tries > 300000) doze();
}

#endif
