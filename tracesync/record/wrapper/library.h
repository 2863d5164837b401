/* The job's MPI library, found at run time. Only PMPI_ names are called, so no tracer sees the wrapper. */
#pragma once
#include "base.h"

/* A handle is an int in MPICH and a pointer elsewhere. Every Linux calling convention passes either in one
 * register or stack slot, so one prototype serves both. */
typedef intptr_t Handle;

/* Where MPI stores a handle. */
typedef union {
    int small;
    Handle wide;
} Slot;

/* MPI_STATUS_IGNORE differs between libraries. The largest MPI_Status, the standard ABI's, has 32 bytes. */
typedef struct {
    int64_t room[8];
} Status;

typedef int Copier(Handle comm, int key, void *state, void *value, void *copy, int *copied);
typedef int Deleter(Handle comm, int key, void *value, void *state);
typedef void ErrorHandler(void *comm, int *code, ...);

#define MPI_FUNCTIONS(X)                                                       \
    X(int, Abort, Handle, int)                                                 \
    X(int, Comm_create_errhandler, ErrorHandler *, Slot *)                     \
    X(int, Comm_create_keyval, Copier *, Deleter *, int *, void *)             \
    X(int, Comm_delete_attr, Handle, int)                                      \
    X(int, Comm_free, Slot *)                                                  \
    X(int, Comm_free_keyval, int *)                                            \
    X(int, Comm_idup, Handle, Slot *, Slot *)                                  \
    X(int, Comm_rank, Handle, int *)                                           \
    X(int, Comm_set_attr, Handle, int, void *)                                 \
    X(int, Comm_set_errhandler, Handle, Handle)                                \
    X(int, Comm_size, Handle, int *)                                           \
    X(int, Errhandler_free, Slot *)                                            \
    X(int, Iallreduce, const void *, void *, int, Handle, Handle, Handle, Slot *) \
    X(int, Ibcast, void *, int, Handle, int, Handle, Slot *)                   \
    X(int, Igather, const void *, int, Handle, void *, int, Handle, int, Handle, Slot *) \
    X(int, Irecv, void *, int, Handle, int, int, Handle, Slot *)               \
    X(int, Isend, const void *, int, Handle, int, int, Handle, Slot *)         \
    X(int, Test, Slot *, int *, Status *)                                      \
    X(double, Wtime, void)

typedef struct {
#define MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
    MPI_FUNCTIONS(MEMBER)
#undef MEMBER
    Handle world, self, byte, integer, minimum;
    bool small_handles;
    bool wtime_is_monotonic; /* or else it follows the wall clock */
    const char *path;
} Library;

extern Library mpi;

/* Fills `mpi`. False if no MPI library is loaded, or its ABI is unknown. */
bool bind_library(void);

/* The function of this name that the program would have reached without the wrapper, or NULL. */
void *next_function(const char *name);

static inline Handle handle_in(Slot slot) { return mpi.small_handles ? slot.small : slot.wide; }
