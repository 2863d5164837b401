#include "library.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

/* Tracers and language bindings import this name, but only an MPI library defines it. */
#define LANDMARK "PMPI_Comm_rank"

Library mpi;

typedef struct {
    int to_skip;
    const char *path;
} Walk;

static int visit(struct dl_phdr_info *object, size_t size, void *state)
{
    (void)size;
    Walk *walk = state;
    walk->path = object->dlpi_name;
    return walk->to_skip-- == 0;
}

/* mpi4py and other plug-ins load MPI with local scope, where only a handle to one of their objects finds it. */
static void *find_landmark(void)
{
    void *landmark = dlsym(RTLD_DEFAULT, LANDMARK);
    for (int index = 0; !landmark; index++) {
        Walk walk = {index, NULL};
        if (!dl_iterate_phdr(visit, &walk)) /* dlopen inside the callback could deadlock with another thread's */
            break;
        void *object = dlopen(walk.path, RTLD_LAZY | RTLD_NOLOAD);
        if (object) {
            landmark = dlsym(object, LANDMARK);
            dlclose(object);
        }
    }
    return landmark;
}

/* The handle is kept open, so that the library outlives the wrapper's pointers into it. */
static void *open_library(void)
{
    static void *library;
    Dl_info found;
    if (!library && dladdr(find_landmark(), &found)) {
        mpi.path = found.dli_fname;
        library = dlopen(mpi.path, RTLD_LAZY | RTLD_NOLOAD);
    }
    return library;
}

/* A translation layer has its own handles, so the symbols of a library that it merely links to must not count. */
static void *own_symbol(void *library, const char *name)
{
    Dl_info found;
    void *symbol = dlsym(library, name);
    return symbol && dladdr(symbol, &found) && strcmp(found.dli_fname, mpi.path) == 0 ? symbol : NULL;
}

/* A program that uses one of Open MPI's objects holds the live copy of it. */
static Handle object_handle(void *library, const char *name)
{
    void *copy = dlsym(RTLD_DEFAULT, name);
    return (Handle)(copy ? copy : dlsym(library, name));
}

static bool has_standard_abi(void *library)
{
    int (*abi_version)(int *, int *) = own_symbol(library, "PMPI_Abi_get_version");
    int major = -1, minor = -1;
    return abi_version && abi_version(&major, &minor) == 0 && major == 1;
}

static bool bind_constants(void *library)
{
    mpi.wtime_is_monotonic = own_symbol(library, "ompi_mpi_comm_world") != NULL;
    if (own_symbol(library, "MPIR_Dup_fn")) { /* MPICH's mpi.h names it, so each of its relatives exports it */
        mpi.small_handles = true;
        mpi.world = 0x44000000;
        mpi.self = 0x44000001;
        mpi.byte = 0x4c00010d;
        mpi.integer = 0x4c000405;
        mpi.minimum = 0x58000002;
    } else if (has_standard_abi(library)) {
        mpi.world = 0x101;
        mpi.self = 0x102;
        mpi.byte = 0x247;
        mpi.integer = 0x209;
        mpi.minimum = 0x22;
    } else if (own_symbol(library, "ompi_mpi_comm_world")) {
        mpi.world = object_handle(library, "ompi_mpi_comm_world");
        mpi.self = object_handle(library, "ompi_mpi_comm_self");
        mpi.byte = object_handle(library, "ompi_mpi_byte");
        mpi.integer = object_handle(library, "ompi_mpi_int");
        mpi.minimum = object_handle(library, "ompi_mpi_op_min");
    }
    return mpi.world && mpi.self && mpi.byte && mpi.integer && mpi.minimum;
}

bool bind_library(void)
{
    void *library = open_library();
    bool whole = library && bind_constants(library);
#define BIND(result, name, ...) whole = whole && (mpi.name = dlsym(library, "PMPI_" #name));
    MPI_FUNCTIONS(BIND)
#undef BIND
    dlerror(); /* the failed look-ups are not the program's */
    return whole;
}

void *next_function(const char *name)
{
    void *function = dlsym(RTLD_NEXT, name);
    if (!function && open_library())
        function = own_symbol(open_library(), name);
    return function;
}
