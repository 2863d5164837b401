#include "probes.h"

#include <string.h>

enum {
    QUESTIONS = 4,   /* in a burst. The first wakes both hosts, and each later one makes an exchange */
    MAX_PACKETS = 64, /* at one go, so that a flood cannot hold up the log */
    SILENT_BURSTS = 3,
};
/* One exchange is kept in each 0.1 s at most, and fewer as the job ages, down to one a second after an hour.
 * An oscillator wanders by nanoseconds in a second, and a day's record stays at 7 MB a host. */
#define MIN_KEEP_NS (100 * MILLISECOND)
#define MAX_KEEP_NS SECOND
enum { AGE_PER_KEEP = 3600 };

/* Questions and answers have one size, so that both ways take equally long and nothing is amplified. */
typedef struct {
    Secret secret;
    int32_t asker; /* the child's clock */
    int32_t is_answer;
    uint64_t number;
    int64_t question_arrived_ns;
    Departure previous_answer;
} Packet;

static int parent_of(int clock) { return (clock - 1) / DEGREE; }

void introduce_probers(Prober *prober, Channel *channel, const Leaders *leaders, const Settings *settings,
                       Journal *journal)
{
    /* Not the record's token, which anyone who can read the record knows. */
    prober->secret = (Secret){{random_token(), random_token()}};
    broadcast(channel, &prober->secret, sizeof prober->secret);
    if (!leaders->leading || leaders->clocks == 1)
        return;
    int clock = prober->clock = leaders->clock;
    prober->journal = journal;
    prober->interval_ns = settings->probe_interval_ns;
    prober->started_ns = raw_ns();
    prober->error = open_socket(&prober->socket, settings->probe_interface, leaders->one_network);
    if (clock > 0) {
        Slot receipt = start_receive(channel, &prober->parent, sizeof(Address), leaders->leaders[parent_of(clock)]);
        await_idly(channel, &receipt);
    }
    for (int child = DEGREE * clock + 1; child <= DEGREE * clock + DEGREE && child < leaders->clocks; child++) {
        Slot delivery = start_send(channel, &prober->socket.address, sizeof(Address), leaders->leaders[child]);
        await_idly(channel, &delivery);
    }
}

static int64_t round_trip_ns(const int64_t row[VALUES]) { return (row[3] - row[0]) - (row[2] - row[1]); }

static void keep_best(Prober *prober)
{
    if (!prober->best[0])
        return;
    journal_put(prober->journal, PROBE, parent_of(prober->clock), prober->best, VALUES);
    journal_flush(prober->journal); /* the job may be killed at any moment */
    memset(prober->best, 0, sizeof prober->best);
}

static void keep_best_if_due(Prober *prober, int64_t now_ns)
{
    int64_t keep_ns = least(greatest((now_ns - prober->started_ns) / AGE_PER_KEEP, MIN_KEEP_NS), MAX_KEEP_NS);
    if (prober->best[0] && now_ns - prober->kept_ns + prober->interval_ns / 2 >= keep_ns) {
        keep_best(prober);
        prober->kept_ns = now_ns;
    }
}

static void ask(Prober *prober)
{
    Packet packet = {.secret = prober->secret, .asker = prober->clock, .number = ++prober->question.number};
    prober->questions_left--;
    prober->question.sent_ns = send_packet(&prober->socket, &packet, sizeof packet, &prober->parent);
}

static void answer(Prober *prober, Packet *packet, int64_t arrived_ns, const Address *from)
{
    if (packet->asker < 1 || parent_of(packet->asker) != prober->clock)
        return;
    Departure *last = &prober->answers[(packet->asker - 1) % DEGREE];
    if (packet->number <= last->number) /* a duplicate: two answers of one number would confuse their stamps */
        return;
    packet->is_answer = true;
    packet->question_arrived_ns = arrived_ns;
    packet->previous_answer = *last;
    *last = (Departure){packet->number, send_packet(&prober->socket, packet, sizeof *packet, from)};
}

/* An exchange is the previous answer and the question that followed it. */
static void hear_answer(Prober *prober, const Packet *packet, int64_t arrived_ns)
{
    if (packet->asker != prober->clock || packet->number != prober->question.number || !prober->question.sent_ns)
        return;
    prober->unanswered = 0;
    int64_t row[VALUES] = {packet->previous_answer.sent_ns, prober->answer_arrived_ns, prober->question.sent_ns,
                           packet->question_arrived_ns};
    bool whole = row[0] > 0 && row[1] > 0 && packet->previous_answer.number == packet->number - 1;
    if (whole && row[0] <= row[3] && row[1] <= row[2] &&
        (!prober->best[0] || round_trip_ns(row) < round_trip_ns(prober->best)))
        memcpy(prober->best, row, sizeof row);
    prober->answer_arrived_ns = arrived_ns;
    prober->question.sent_ns = 0;
    if (prober->questions_left > 0)
        ask(prober);
    else
        keep_best_if_due(prober, arrived_ns);
}

static void start_burst(Prober *prober, int64_t now_ns)
{
    if (prober->question.sent_ns || prober->questions_left) { /* the last burst lost a packet */
        keep_best_if_due(prober, now_ns);
        prober->unanswered += prober->unanswered < INT_MAX;
    }
    prober->due_ns = now_ns + prober->interval_ns;
    prober->answer_arrived_ns = 0;
    prober->questions_left = QUESTIONS;
    ask(prober);
}

int64_t attend_to_probes(Prober *prober)
{
    if (!socket_is_ours(&prober->socket))
        return INT64_MAX;
    for (int i = 0; i < MAX_PACKETS; i++) {
        Packet packet;
        Address from = {0};
        int64_t arrived_ns = receive_packet(&prober->socket, &packet, sizeof packet, &from);
        if (arrived_ns < 0)
            break;
        if (!arrived_ns || ((packet.secret.words[0] ^ prober->secret.words[0]) |
                            (packet.secret.words[1] ^ prober->secret.words[1])))
            continue;
        if (packet.is_answer)
            hear_answer(prober, &packet, arrived_ns);
        else
            answer(prober, &packet, arrived_ns, &from);
    }
    if (!prober->parent.any.sa_family)
        return INT64_MAX;
    int64_t now_ns = raw_ns();
    if (now_ns >= prober->due_ns)
        start_burst(prober, now_ns);
    return prober->due_ns;
}

void stop_probing(Prober *prober)
{
    keep_best(prober);
    close_socket(&prober->socket);
}

bool parent_is_silent(const Prober *prober)
{
    return prober->unanswered >= SILENT_BURSTS && prober->unanswered >= SECOND / greatest(prober->interval_ns, 1);
}
