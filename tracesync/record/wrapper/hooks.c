/* The only MPI functions that the wrapper replaces. Fortran bindings, and tools that come earlier in LD_PRELOAD
 * or are linked in, call the PMPI_ names. */
#include "session.h"

#include <errno.h>

#include "library.h"
#include "warning.h"

static Session *session_of_job;

Session *tracesync_of_job(void) { return session_of_job; }

/* With another tool after the wrapper, the calls nest. The innermost returns first, and takes the round. */
static int after_init(int code)
{
    static bool tried;
    if (code == 0 && !tried) {
        tried = true;
        int saved = errno;
        Wishes wishes = wishes_in_environment();
        session_of_job = tracesync_start(&wishes);
        errno = saved;
    }
    return code;
}

static int absent(const char *name)
{
    warn("error: the program calls %s, but has loaded no MPI library that defines it", name);
    return 1;
}

/* Each name goes on to the same name. Going from MPI_Init to PMPI_Init would skip the tools that come later. */
#define HOOK(name, parameters, arguments)                       \
    EXPORTED int name parameters                                \
    {                                                           \
        int(*next) parameters = next_function(#name);           \
        return next ? after_init(next arguments) : absent(#name); \
    }

HOOK(MPI_Init, (int *argc, char ***argv), (argc, argv))
HOOK(PMPI_Init, (int *argc, char ***argv), (argc, argv))
HOOK(MPI_Init_thread, (int *argc, char ***argv, int required, int *provided), (argc, argv, required, provided))
HOOK(PMPI_Init_thread, (int *argc, char ***argv, int required, int *provided), (argc, argv, required, provided))
