/* usage: stopwatch FILE COMMAND...
 * Runs the command, and writes its wall seconds and the peak resident bytes of its largest process to FILE.
 * Linux starts a child's peak at its parent's size, so this parent must be small, and cannot be Python.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    double start = now_seconds();
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        perror(argv[2]);
        _exit(127);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        return perror("stopwatch"), 2;
    double seconds = now_seconds() - start;
    FILE *file = fopen(argv[1], "w");
    if (!file || fprintf(file, "%.6f %ld\n", seconds, 1024 * usage.ru_maxrss) < 0 || fclose(file))
        return perror(argv[1]), 2;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
