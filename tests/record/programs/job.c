/* An MPI program that does what its first argument names, as the jobs that the wrapper must live with do. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <locale.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int rank;
static const char *mode;

static int is(const char *name) { return strcmp(mode, name) == 0; }

static void say(const char *text)
{
    if (rank == 0 && write(STDOUT_FILENO, text, strlen(text)) < 0)
        exit(1);
}

static void note_signal(int number)
{
    say(number == SIGTERM ? "got TERM\n" : number == SIGINT ? "got INT\n" : "got USR1\n");
}

static int send_farewell(MPI_Comm comm, int key, void *value, void *state)
{
    return MPI_Send("", 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

/* Puts a file of the program's own under every descriptor of the record. */
static void take_over_descriptors(void)
{
    char link[64], target[4096];
    for (int descriptor = 3; descriptor < 1024; descriptor++) {
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        memset(target, 0, sizeof target);
        if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, ".stamps"))
            dup2(open("results", O_WRONLY | O_CREAT | O_APPEND, 0666), descriptor);
    }
}

static void fill_disk(const char *path)
{
    static char block[4096];
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    while (write(file, block, sizeof block) > 0)
        continue;
}

int main(int argc, char **argv)
{
    int level = -1, key;
    mode = argv[1];
    if (is("chdir") && (chdir(argv[2]) || !setlocale(LC_ALL, "")))
        return 1;
    if (is("thread"))
        MPI_Init_thread(&argc, &argv, atoi(argv[2]) ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    else
        MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    if (is("thread")) {
        int asked;
        MPI_Query_thread(&asked);
        if (rank == 0)
            printf("levels %d %d\n", level, asked);
    } else if (is("chdir")) {
        if (chdir("/"))
            return 1;
    } else if (is("children") && rank == 0) {
        if (system("echo shell; ls /proc/self/fd -l | grep -c stamps; exit 3") != 3 << 8)
            return 1;
        int status;
        if (fork() == 0)
            _exit(7);
        wait(&status);
        printf("child %d, then %d\n", WEXITSTATUS(status), wait(&status));
    } else if (is("abort")) {
        if (rank == 1)
            MPI_Abort(MPI_COMM_WORLD, 9);
    } else if (is("dup")) { /* as libraries do when they start */
        MPI_Comm copy;
        MPI_Request request;
        MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (is("wait")) {
        signal(SIGTERM, note_signal);
        signal(SIGINT, note_signal);
        signal(SIGUSR1, note_signal);
        say("ready\n");
        for (int i = 0; i < 6000 && access("stop", F_OK); i++)
            usleep(10000);
    } else if (is("wildcard")) { /* any stray message of the wrapper's would be caught here */
        int found;
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        say(found ? "stray\n" : "");
        MPI_Comm copy;
        MPI_Comm_dup(MPI_COMM_SELF, &copy);
        MPI_Comm_free(&copy);
    } else if (is("farewell")) { /* rank 0 reaches MPI_Finalize only after rank 1 is inside it */
        if (rank == 1) {
            MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_farewell, &key, NULL);
            MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
        } else {
            MPI_Recv(&key, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    } else if (is("reuse")) {
        take_over_descriptors();
    } else if (is("fill")) {
        fill_disk(argv[2]);
    } else if (is("limit")) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, 1});
    }

    if (!is("farewell"))
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    if (rank == 0)
        printf("done\n");
    return is("fail") && rank == 0 ? 5 : 0;
}
