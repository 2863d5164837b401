# Whole reads and writes for loops that run without the GIL.
from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t, uint8_t
from posix.unistd cimport pread, write


cdef inline int64_t read_at(int fd, uint8_t* data, int64_t count, int64_t start) noexcept nogil:
    # The bytes read, fewer than `count` only at the end of the file, or minus errno.
    cdef int64_t done = 0, more
    while done < count:
        more = pread(fd, data + done, count - done, start + done)
        if more > 0:
            done += more
        elif more == 0:
            break
        elif errno != EINTR:
            return -errno
    return done


cdef inline int write_all(int fd, const uint8_t* data, int64_t count) noexcept nogil:
    # 0, or errno.
    cdef int64_t done = 0, more
    while done < count:
        more = write(fd, data + done, count - done)
        if more >= 0:
            done += more
        elif errno != EINTR:
            return errno
    return 0
