#include "session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "background.h"
#include "origins.h"
#include "rounds.h"
#include "warning.h"

typedef enum { START, EXTRA, END } Moment;
enum { CANNOT_WRITE, CANNOT_LOG, CANNOT_PROBE, TROUBLES };

struct Session {
    Settings settings;
    uint64_t token;
    Channel channel;
    Leaders leaders;
    Journal journal;
    Prober prober;
    Background background;
    int background_error;
    int64_t *readings_ns;
    bool warned[TROUBLES];
    bool ended;
    bool attached; /* to MPI_COMM_SELF, under `key` */
    int key;
    pid_t process;
};

static bool in_memory(const Session *session) { return !session->settings.launch[0]; }

static void tell_of(Session *session, int trouble)
{
    const char *host = session->leaders.host, *interface = session->settings.probe_interface;
    if (trouble == CANNOT_WRITE)
        warn("warning: %s cannot write its record in %s: %s. The job goes on. Next time, choose a folder with room "
             "that all hosts share (`run -o`, or TRACESYNC_RECORD)",
             host, in_memory(session) ? "memory" : session->settings.launch,
             strerror(journal_error(&session->journal)));
    else if (trouble == CANNOT_LOG)
        warn("warning: %s cannot start a thread: %s. Its clocks are logged in the rounds only; see `ulimit -u`", host,
             strerror(session->background_error));
    else if (session->prober.error)
        warn("warning: %s cannot probe on %s: %s. The rounds are recorded all the same. Choose a network with "
             "--probe-interface",
             host, *interface ? interface : "any interface", strerror(session->prober.error));
    else
        warn("warning: the probes of %s get no answer. The rounds are recorded all the same. Choose a network that "
             "carries UDP between the hosts with --probe-interface",
             host);
}

/* Collective, and a barrier. Of the ranks that have a trouble only the lowest speaks, and only once. */
static void report_troubles(Session *session)
{
    bool has[TROUBLES] = {
        [CANNOT_WRITE] = journal_error(&session->journal),
        [CANNOT_LOG] = session->background_error,
        [CANNOT_PROBE] = session->prober.error || parent_is_silent(&session->prober),
    };
    int mine[TROUBLES], lowest[TROUBLES];
    for (int trouble = 0; trouble < TROUBLES; trouble++)
        mine[trouble] = lowest[trouble] = has[trouble] ? session->channel.rank : INT_MAX;
    find_minima(&session->channel, mine, lowest, TROUBLES);
    for (int trouble = 0; trouble < TROUBLES; trouble++) {
        if (lowest[trouble] == session->channel.rank && !session->warned[trouble])
            tell_of(session, trouble);
        session->warned[trouble] |= lowest[trouble] != INT_MAX;
    }
}

static void lead_round(Session *session, Moment moment)
{
    Channel *channel = &session->channel;
    const Leaders *leaders = &session->leaders;
    Journal *journal = &session->journal;
    int algorithms = session->settings.algorithms;
    log_row(journal);
    if (algorithms & TREE)
        take_tree(channel, leaders, journal);
    if (algorithms & LINEAR)
        take_linear(channel, leaders, journal);
    if (algorithms & MEDIAN)
        take_barriers(channel, leaders, journal, session->readings_ns, session->settings.barriers);
    if (!channel->failed) /* readers drop the stamps of a round that lacks this mark */
        journal_put(journal, ROUND, 0, (int64_t[]){moment}, 1);
    log_row(journal);
}

static void open_journal(Session *session)
{
    const Leaders *leaders = &session->leaders;
    File *file = &session->journal.file;
    open_file(file, session->settings.launch, session->token, leaders->clock, leaders->clocks, session->channel.ranks);
    put_text(file, HOST, leaders->host);
    int64_t ranks[VALUES];
    size_t count = 0;
    for (int rank = 0; rank < session->channel.ranks; rank++) {
        if (leaders->clock_of_rank[rank] == leaders->clock)
            ranks[count++] = rank;
        if (count == VALUES || rank == session->channel.ranks - 1) {
            put(file, RANKS, 0, ranks, count);
            count = 0;
        }
    }
}

static void step_aside(Session *session)
{
    if (claim_the_word())
        warn("warning: an MPI call of the wrapper failed on rank %d, so the record ends here", session->channel.rank);
    stop_background(&session->background);
    session->ended = true;
}

void tracesync_round(Session *session)
{
    if (session->ended)
        return;
    all_agree(&session->channel, true);
    if (session->leaders.leading)
        lead_round(session, EXTRA);
    report_troubles(session);
    if (session->channel.failed)
        step_aside(session);
}

void tracesync_end(Session *session)
{
    if (session->ended || getpid() != session->process) /* a forked child has the session, but not its thread */
        return;
    session->ended = true;
    bool any_origin = !all_agree(&session->channel, !has_origin());
    stop_background(&session->background);
    stop_probing(&session->prober);
    if (session->leaders.leading)
        lead_round(session, END);
    if (any_origin)
        record_origins(&session->channel, &session->journal);
    if (session->leaders.leading && !in_memory(session))
        close_file(&session->journal.file);
    journal_flush(&session->journal);
    report_troubles(session);
    if (session->channel.failed)
        step_aside(session);
    close_channel(&session->channel);
    forget_leaders(&session->leaders);
    free(session->readings_ns);
}

static int copy_nothing(Handle comm, int key, void *state, void *value, void *copy, int *copied)
{
    (void)comm, (void)key, (void)state, (void)value, (void)copy;
    *copied = 0;
    return 0;
}

static int end_at_finalize(Handle comm, int key, void *value, void *state)
{
    Session *session = value;
    (void)comm, (void)key, (void)state;
    int saved = errno;
    tracesync_end(session);
    session->attached = false;
    errno = saved;
    return 0;
}

/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, the oldest last, while MPI still works. A hook on
 * MPI_Finalize itself would come before the program's own callbacks, for which other ranks may be waiting. */
static bool arrange_end(Session *session)
{
    session->attached = mpi.Comm_create_keyval(copy_nothing, end_at_finalize, &session->key, NULL) == 0 &&
                        mpi.Comm_set_attr(mpi.self, session->key, session) == 0;
    return session->attached;
}

/* The empty folder tells `tracesync run` that the wrapper was there, and has said why it recorded nothing. */
static Session *decline(const Wishes *wishes, const char *cause, const char *detail)
{
    Settings settings;
    settle(&settings, wishes);
    if (wishes->tag)
        make_folder(settings.launch);
    warn("warning: the job runs unrecorded: %s%s", cause, detail);
    return NULL;
}

/* Collective. False on all ranks alike. */
static bool prepare(Session *session, const Wishes *wishes)
{
    Channel *channel = &session->channel;
    if (channel->rank == 0) {
        settle(&session->settings, wishes);
        session->token = random_token();
    }
    broadcast(channel, &session->settings, sizeof session->settings);
    broadcast(channel, &session->token, sizeof session->token);
    if (!elect_leaders(&session->leaders, channel))
        return false;
    session->readings_ns = calloc((size_t)session->settings.barriers, sizeof(int64_t));
    return all_agree(channel, session->readings_ns && arrange_end(session));
}

Session *tracesync_start(const Wishes *wishes)
{
    if (!bind_library())
        return launched_first() ? decline(wishes,
                                          "the wrapper knows Open MPI, MPICH and its relatives, and the standard "
                                          "ABI, from MPI 3 on, but not ",
                                          mpi.path ? mpi.path : "this MPI library")
                                : NULL;
    Channel channel;
    open_channel(&channel, patience_ns());
    /* It outlives its end round: MPI_Finalize and a Recorder may both still hold it. */
    Session *session = calloc(1, sizeof *session);
    if (session) {
        session->channel = channel;
        session->process = getpid();
        session->journal.file.descriptor = session->prober.socket.descriptor = -1;
        session->ended = true;
        pthread_mutex_init(&session->journal.lock, NULL);
    }
    if (!all_agree(&channel, session != NULL) || !prepare(session, wishes))
        return channel.rank == 0 ? decline(wishes, "a rank is out of memory, or an MPI call failed", "") : NULL;
    session->ended = false;
    session->channel.patience_ns = 0;

    if (session->leaders.leading) {
        open_journal(session);
        lead_round(session, START);
    }
    if (session->settings.probe_interval_ns)
        introduce_probers(&session->prober, &session->channel, &session->leaders, &session->settings,
                          &session->journal);
    if (session->leaders.leading && (!journal_error(&session->journal) || session->prober.socket.descriptor >= 0))
        session->background_error = start_background(&session->background, &session->journal, &session->prober);
    report_troubles(session);
    if (session->channel.failed)
        step_aside(session);
    return session;
}

const char *tracesync_folder(const Session *session) { return session->settings.launch; }

int64_t tracesync_read(Session *session, char *bytes, int64_t room)
{
    if (!session->leaders.leading)
        return 0;
    pthread_mutex_lock(&session->journal.lock);
    int64_t size = read_back(&session->journal.file, session->settings.launch, session->leaders.clock, bytes, room);
    pthread_mutex_unlock(&session->journal.lock);
    return size;
}

void tracesync_discard(Session *session)
{
    if (session->leaders.leading)
        close_file(&session->journal.file);
    if (session->attached) {
        mpi.Comm_delete_attr(mpi.self, session->key);
        mpi.Comm_free_keyval(&session->key);
    }
    if (!session->channel.failed)
        free(session);
}
