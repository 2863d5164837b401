#include "settings.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clocks.h"
#include "warning.h"

/* record/settings.py states the same defaults and limits to the command line and to Recorder. */
#define DEFAULT_RECORD "tracesync-records"
enum { DEFAULT_BARRIERS = 100, MAX_BARRIERS = 1000000 };
#define MIN_PROBE_SECONDS 0.001
#define MAX_SECONDS 86400.0

static char first_folder[PATH_MAX];

/* The program may change directory before MPI_Init. */
__attribute__((constructor)) static void remember_first_folder(void)
{
    int saved = errno;
    if (!getcwd(first_folder, sizeof first_folder))
        strcpy(first_folder, ".");
    errno = saved;
}

static bool given(const char *text) { return text && *text; }

static void pass_over(const char *name, const char *text, const char *wanted)
{
    warn("warning: ignoring %s=%s: it must be %s", name, text, wanted);
}

/* The program may have chosen a locale with a decimal comma. Returns 0 for what is no number in the range. */
static double number_within(const char *text, double low, double high)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return 0;
    char *end;
    double number = strtod_l(text, &end, plain);
    freelocale(plain);
    return !*end && number >= low && number <= high ? number : 0;
}

static int algorithms_in(const char *text)
{
    static const struct {
        const char *name;
        int flag;
    } known[] = {{"tree", TREE}, {"median", MEDIAN}, {"linear", LINEAR}};
    for (int algorithms = 0;;) {
        size_t length = strcspn(text, ","), i = 0;
        while (i < COUNT(known) && (strlen(known[i].name) != length || strncmp(text, known[i].name, length)))
            i++;
        if (i == COUNT(known))
            return 0;
        algorithms |= known[i].flag;
        if (!text[length])
            return algorithms;
        text += length + 1;
    }
}

/* The name sorts by time. The tag lets `tracesync run` tell its own launches from other jobs'. */
static void name_launch(Settings *settings, const Wishes *wishes)
{
    const char *record = given(wishes->record) ? wishes->record : DEFAULT_RECORD;
    const char *tag = given(wishes->tag) && !strchr(wishes->tag, '/') ? wishes->tag : "";
    bool absolute = record[0] == '/';
    char date[32];
    struct tm now;
    int64_t now_ns = read_ns(CLOCK_REALTIME);
    strftime(date, sizeof date, "%Y%m%dT%H%M%S", gmtime_r(&(time_t){now_ns / SECOND}, &now));
    int length = snprintf(settings->launch, PATH_MAX, "%s%s%s/%s.%03dZ-%.16s%08" PRIx32, absolute ? "" : first_folder,
                          absolute ? "" : "/", record, date, (int)(now_ns % SECOND / MILLISECOND), tag,
                          (uint32_t)random_token());
    if (length >= PATH_MAX)
        settings->launch[PATH_MAX - 1] = 0; /* which leaves no room for a file's name, so nothing is made */
}

Wishes wishes_in_environment(void)
{
    return (Wishes){
        .record = getenv("TRACESYNC_RECORD"),
        .algorithm = getenv("TRACESYNC_ALGORITHM"),
        .barriers = getenv("TRACESYNC_BARRIERS"),
        .probe = getenv("TRACESYNC_PROBE"),
        .probe_interface = getenv("TRACESYNC_PROBE_INTERFACE"),
        .tag = getenv("TRACESYNC_TAG"),
    };
}

void settle(Settings *settings, const Wishes *wishes)
{
    memset(settings, 0, sizeof *settings);
    if (given(wishes->algorithm) && !(settings->algorithms = algorithms_in(wishes->algorithm)))
        pass_over("TRACESYNC_ALGORITHM", wishes->algorithm, "tree, median or linear, or several with commas between");
    if (!settings->algorithms)
        settings->algorithms = TREE | MEDIAN;

    if (given(wishes->barriers) && !(settings->barriers = (int)number_within(wishes->barriers, 1, MAX_BARRIERS)))
        pass_over("TRACESYNC_BARRIERS", wishes->barriers, "from 1 to 1000000");
    if (!settings->barriers)
        settings->barriers = DEFAULT_BARRIERS;

    if (given(wishes->probe)) {
        settings->probe_interval_ns = (int64_t)(number_within(wishes->probe, MIN_PROBE_SECONDS, MAX_SECONDS) * 1e9);
        if (!settings->probe_interval_ns)
            pass_over("TRACESYNC_PROBE", wishes->probe, "from 0.001 to 86400 seconds");
    }
    if (given(wishes->probe_interface))
        snprintf(settings->probe_interface, IF_NAMESIZE, "%s", wishes->probe_interface);
    if (!wishes->in_memory)
        name_launch(settings, wishes);
}

int64_t patience_ns(void)
{
    const char *text = getenv("TRACESYNC_TIMEOUT");
    int64_t ns = given(text) ? (int64_t)(number_within(text, 1, MAX_SECONDS) * 1e9) : 0;
    if (given(text) && !ns && launched_first())
        pass_over("TRACESYNC_TIMEOUT", text, "from 1 to 86400 seconds");
    return ns;
}

int make_folder(const char *path)
{
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return 0;
    const char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        return errno;
    char *above = strndup(path, (size_t)(slash - path));
    int error = above ? make_folder(above) : ENOMEM;
    free(above);
    return error || mkdir(path, 0777) == 0 || errno == EEXIST ? error : errno;
}
