/* One clock's file in the record. docs/record-format.md describes the bytes. Not thread-safe. */
#pragma once
#include "base.h"

#include <sys/stat.h>

typedef enum { HOST = 1, RANKS, LOG, TREE_EXCHANGE, LINEAR_EXCHANGE, BARRIERS, ROUND, PROBE, ORIGIN } Kind;

enum { VALUES = 4, CELL_WORDS = 1 + VALUES, PENDING_CELLS = 512 };

#define LOG_INTERVAL_NS SECOND

typedef struct {
    int descriptor; /* -1 when there is nothing to write to */
    int error;      /* the first errno; nothing is written after it */
    struct stat identity;
    uint64_t written_bytes;
    size_t pending;
    uint64_t cells[PENDING_CELLS][CELL_WORDS];
} File;

/* An empty `launch` makes a file in memory. */
void open_file(File *file, const char *launch, uint64_t token, int clock, int clocks, int ranks);

/* As many cells as the values need. They reach the file at the next flush, or sooner. */
void put(File *file, Kind kind, int peer, const int64_t *values, size_t count);
void put_text(File *file, Kind kind, const char *text);

void flush(File *file);
void close_file(File *file);

/* Copies up to `room` bytes of the file, open or closed. Returns how many were written to it, or -1. */
int64_t read_back(File *file, const char *launch, int clock, char *bytes, int64_t room);
