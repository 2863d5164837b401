#include "warning.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

void warn(const char *format, ...)
{
    char text[PATH_MAX + 512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* Paths and host names may hold line breaks or terminal escapes. */
    for (char *letter = text; *letter; letter++)
        if ((unsigned char)*letter < ' ' || *letter == 0x7f)
            *letter = '?';
    dprintf(STDERR_FILENO, "tracesync: %s\n", text);
}

bool launched_first(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *rank = getenv(names[i]);
        if (rank)
            return strcmp(rank, "0") == 0;
    }
    return true;
}

bool claim_the_word(void)
{
    Dl_info self;
    if (!dladdr((void *)claim_the_word, &self))
        return true;
    int held_until_exit = open(self.dli_fname, O_RDONLY | O_CLOEXEC);
    return flock(held_until_exit, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}
