#include "file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "settings.h"

enum { VERSION = 1 };
#define MIX UINT64_C(0x9E3779B97F4A7C15)
#define MAX_FILE_BYTES (UINT64_C(1) << 30) /* the most that the reader takes */

static bool name_file(char path[PATH_MAX], const char *launch, int clock)
{
    return snprintf(path, PATH_MAX, "%s/%d.stamps", launch, clock) < PATH_MAX;
}

static int create(const char *launch, int clock)
{
    if (!*launch)
        return memfd_create("tracesync", MFD_CLOEXEC);
    char path[PATH_MAX];
    errno = name_file(path, launch, clock) ? make_folder(launch) : ENAMETOOLONG;
    return errno ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
}

static void put_words(File *file, const uint64_t words[CELL_WORDS])
{
    if (file->pending == PENDING_CELLS)
        flush(file);
    for (int i = 0; i < CELL_WORDS; i++)
        file->cells[file->pending][i] = htole64(words[i]);
    file->pending++;
}

/* If the program runs with a standard stream closed, the record must not take that stream's number. */
static int above_standard_streams(int descriptor)
{
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int higher = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return higher;
}

void open_file(File *file, const char *launch, uint64_t token, int clock, int clocks, int ranks)
{
    file->descriptor = above_standard_streams(create(launch, clock));
    if (file->descriptor < 0 || fstat(file->descriptor, &file->identity))
        file->error = errno;
    uint64_t magic;
    memcpy(&magic, "TSYNCREC", sizeof magic);
    put_words(file, (uint64_t[]){le64toh(magic), VERSION | (uint64_t)clock << 32, token,
                                 (uint64_t)clocks | (uint64_t)ranks << 32, LOG_INTERVAL_NS});
}

void put(File *file, Kind kind, int peer, const int64_t *values, size_t count)
{
    for (size_t first = 0; first < count; first += VALUES) {
        size_t used = count - first < VALUES ? count - first : VALUES;
        uint64_t words[CELL_WORDS] = {(uint64_t)kind | (uint64_t)used << 8 | (uint64_t)peer << 32};
        memcpy(words + 1, values + first, used * sizeof *values);
        uint64_t mixed = (words[0] + 1) * MIX;
        for (int i = 1; i < CELL_WORDS; i++)
            mixed = ((mixed ^ mixed >> 32) + words[i]) * MIX;
        words[0] |= mixed >> 48 << 16;
        put_words(file, words);
    }
}

void put_text(File *file, Kind kind, const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        int64_t values[VALUES] = {0};
        size_t bytes = left < sizeof values ? left : sizeof values;
        memcpy(values, text, bytes);
        for (int i = 0; i < VALUES; i++)
            values[i] = (int64_t)le64toh((uint64_t)values[i]);
        put(file, kind, 0, values, (bytes + 7) / 8);
        text += bytes;
        left -= bytes;
    }
}

/* A program may close descriptors that it did not open, and the number may now be one of its own files. */
static bool still_ours(File *file)
{
    struct stat now;
    if (fstat(file->descriptor, &now) || now.st_dev != file->identity.st_dev || now.st_ino != file->identity.st_ino)
        file->descriptor = -1;
    return file->descriptor >= 0;
}

/* A write past `ulimit -f` would raise SIGXFSZ, which ends the job. */
static bool may_grow_to(uint64_t bytes)
{
    struct rlimit limit;
    return bytes <= MAX_FILE_BYTES && (getrlimit(RLIMIT_FSIZE, &limit) || bytes <= limit.rlim_cur);
}

void flush(File *file)
{
    const char *next = (const char *)file->cells;
    size_t left = file->pending * sizeof file->cells[0];
    file->pending = 0;
    if (file->error || !left)
        return;
    if (!still_ours(file))
        file->error = EBADF;
    else if (!may_grow_to(file->written_bytes + left))
        file->error = EFBIG;
    while (left && !file->error) {
        ssize_t bytes = write(file->descriptor, next, left);
        if (bytes > 0) {
            next += bytes;
            left -= (size_t)bytes;
            file->written_bytes += (uint64_t)bytes;
        } else if (bytes == 0 || errno != EINTR) {
            file->error = bytes ? errno : EIO;
        }
    }
}

void close_file(File *file)
{
    flush(file);
    /* NFS reports a full disk only now. */
    if (still_ours(file) && close(file->descriptor) && !file->error)
        file->error = errno;
    file->descriptor = -1;
}

int64_t read_back(File *file, const char *launch, int clock, char *bytes, int64_t room)
{
    char path[PATH_MAX];
    if (file->error || !name_file(path, launch, clock))
        return -1;
    int64_t wanted = least(room, (int64_t)file->written_bytes);
    int descriptor = *launch ? open(path, O_RDONLY | O_CLOEXEC) : still_ours(file) ? file->descriptor : -1;
    bool whole = pread(descriptor, bytes, (size_t)wanted, 0) == wanted;
    if (*launch && descriptor >= 0)
        close(descriptor);
    return whole ? (int64_t)file->written_bytes : -1;
}
