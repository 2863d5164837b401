/* The wrapper's only output besides the record. */
#pragma once
#include "base.h"

/* One line on standard error, in one write, past the program's own buffers. */
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether the launcher calls this process rank 0, or says nothing. For use where MPI cannot be asked. */
bool launched_first(void);

/* True in only one of the living processes that call it, as far as the file system's locks reach. */
bool claim_the_word(void);
