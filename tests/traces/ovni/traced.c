/* Traces itself with libovni: 100,000 barriers, which overfill its buffer. With an argument, it dies before
 * it has closed the trace. */
#include <ovni.h>
#include <signal.h>
#include <unistd.h>

static void emit(const char *code, const void *payload, int size)
{
    struct ovni_ev event = {0};
    ovni_ev_set_clock(&event, ovni_clock_now());
    ovni_ev_set_mcv(&event, code);
    if (size)
        ovni_payload_add(&event, payload, size);
    ovni_ev_emit(&event);
}

int main(int argc, char **argv)
{
    (void)argv;
    ovni_proc_init(1, "Alpha.example.org", getpid());
    ovni_thread_init(getpid());
    ovni_thread_require("mpi", "1.0.0");
    ovni_proc_set_rank(0, 1);
    ovni_add_cpu(0, 0);
    ovni_add_cpu(1, 1);
    emit("OHx", (int32_t[]){1, -1, 0, 0}, 16);
    struct ovni_ev jumbo = {0};
    ovni_ev_set_clock(&jumbo, ovni_clock_now());
    ovni_ev_set_mcv(&jumbo, "OB.");
    ovni_ev_jumbo_emit(&jumbo, (const uint8_t *)"a jumbo payload of odd size", 27);
    for (int barrier = 0; barrier < 100000; barrier++) {
        emit("MCb", NULL, 0);
        emit("MCB", NULL, 0);
    }
    if (argc > 1)
        raise(SIGKILL);
    emit("OHe", NULL, 0);
    ovni_flush();
    ovni_thread_free();
    ovni_proc_fini();
}
