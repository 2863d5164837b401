/* A leader's background thread, which keeps the log and the probes going. It makes no MPI call. */
#pragma once
#include "probes.h"

typedef struct {
    pthread_t thread;
    bool running;
    atomic_int stopping;
    Socket waker; /* a copy of the prober's, which belongs to the thread while that runs */
    Journal *journal;
    Prober *prober;
} Background;

/* Returns 0 or an errno. */
int start_background(Background *background, Journal *journal, Prober *prober);
void stop_background(Background *background);
