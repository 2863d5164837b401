#include "background.h"

#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Waits are relative. An absolute deadline would be in a clock that NTP can step, or that a preload skews. */
static void rest(Background *background, int64_t ns)
{
    struct timespec time = duration(greatest(ns, 0));
    int descriptor = background->prober->socket.descriptor;
    if (descriptor >= 0)
        ppoll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, &time, NULL);
    else
        syscall(SYS_futex, &background->stopping, FUTEX_WAIT_PRIVATE, 0, &time, NULL, 0);
}

static void *work(void *state)
{
    Background *background = state;
    pthread_setname_np(pthread_self(), "tracesync");
    /* A little early, so that a late wake-up still leaves a row in every LOG_INTERVAL_NS. */
    const int64_t period_ns = SAMPLE_INTERVAL_NS - SAMPLE_INTERVAL_NS / 64;
    int64_t sample_due_ns = raw_ns() + period_ns;
    while (!background->stopping) {
        int64_t probe_due_ns = attend_to_probes(background->prober), now_ns = raw_ns();
        if (now_ns >= sample_due_ns) {
            log_sample(background->journal);
            sample_due_ns = greatest(sample_due_ns + period_ns, now_ns + period_ns / 2);
        }
        rest(background, least(sample_due_ns, probe_due_ns) - raw_ns());
    }
    return NULL;
}

int start_background(Background *background, Journal *journal, Prober *prober)
{
    background->journal = journal;
    background->prober = prober;
    background->waker = prober->socket;
    /* The thread inherits a full mask, so that the program's signals go to the program's threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&background->thread, NULL, work, background);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    background->running = !error;
    return error;
}

void stop_background(Background *background)
{
    if (!background->running)
        return;
    background->stopping = 1;
    syscall(SYS_futex, &background->stopping, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    if (socket_is_ours(&background->waker))
        shutdown(background->waker.descriptor, SHUT_RD); /* Linux wakes its pollers, even with no connection */
    pthread_join(background->thread, NULL);
    background->running = false;
}
