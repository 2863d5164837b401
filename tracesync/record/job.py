"""Runs a command under the wrapper, as nearly as possible as if it had been typed by itself."""

import os
import resource
import select
import signal
import sys
from contextlib import suppress
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.record.forwarding import forwarding_variables, keeping_wrapper
from tracesync.record.launch import own_rank, wrapper_variables

_PASSED_ON = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGXCPU,
}
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_SI_KERNEL = 0x80  # the si_code of a signal from the terminal, which goes to the whole foreground group
_PR_SET_PDEATHSIG = 1
_WATCH_SECONDS = 0.5


def run_job(command: list[str], record: str, settings: dict[str, str]) -> int:
    """Returns the exit status of a launcher. As a rank, this process becomes the command, and does not return."""
    tag = os.urandom(4).hex()
    variables = wrapper_variables(record, settings, tag)
    environment = {**_given_environment(), **variables, **forwarding_variables(list(variables))}
    _check_command(command[0])
    command = keeping_wrapper(command)
    rank = own_rank()
    if rank is not None:
        # Launchers signal a rank's whole process group, so a parent that passed signals on would double them.
        if rank == "0":
            _watch_from_aside(Path(record), tag)
        _become(command, environment)
    status = _supervise(command, environment)
    if not os.WIFSIGNALED(status):
        _say_if_unrecorded(Path(record), tag)
        return os.WEXITSTATUS(status)
    _die_of(os.WTERMSIG(status))
    return 128 + os.WTERMSIG(status)


def _given_environment() -> dict[str, str]:
    """In the C locale Python sets LC_CTYPE for itself (PEP 538), and the job must not inherit that."""
    environment = dict(os.environ)
    with suppress(OSError):
        given = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
        environment.pop("LC_CTYPE", None)
        environment.update(line.partition("=")[::2] for line in given if line.startswith("LC_CTYPE="))
    return environment


def _check_command(program: str) -> None:
    places = [Path(program)] if os.sep in program else [Path(folder, program) for folder in os.get_exec_path()]
    files = [place for place in places if os.path.isfile(place)]  # noqa: PTH113 (Path.is_file raises if forbidden)
    if not files:
        hint = f"write ./{program}" if Path(program).is_file() else "check its name, and PATH"
        raise TracesyncError(f"{program}: no such command; {hint}")
    if not any(os.access(file, os.X_OK) for file in files):
        raise TracesyncError(f"{program}: not executable; `chmod +x` it, or name its interpreter first")


def _become(command: list[str], environment: dict[str, str]) -> None:
    import ctypes

    for number in _IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)

    def strings(texts: list[str]) -> object:
        return (ctypes.c_char_p * (len(texts) + 1))(*map(os.fsencode, texts))

    # Unlike Python's, libc's execvpe hands a script without #! to the shell, as a shell does.
    settings = [f"{name}={value}" for name, value in environment.items()]
    ctypes.CDLL(None, use_errno=True).execvpe(os.fsencode(command[0]), strings(command), strings(settings))
    raise TracesyncError(f"{command[0]}: cannot be run: {os.strerror(ctypes.get_errno())}")


def _supervise(command: list[str], environment: dict[str, str]) -> int:
    """Passes signals on to the command until it ends, and returns its wait status."""
    import ctypes

    awaited = {*_PASSED_ON, signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    child = os.fork()
    if child == 0:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))  # the one signal that cannot be passed on
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        try:
            _become(command, environment)
        except TracesyncError as error:
            print(f"tracesync: error: {error}", file=sys.stderr, flush=True)
        finally:
            os._exit(2)
    while True:
        caught = signal.sigwaitinfo(awaited)
        if caught.si_signo == signal.SIGCHLD:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return status
        elif caught.si_code != _SI_KERNEL or caught.si_signo not in (signal.SIGINT, signal.SIGQUIT):
            os.kill(child, caught.si_signo)


def _die_of(number: int) -> None:
    """A shell tells a command that was killed from one that exited with 128 and more."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the command's core file must not be overwritten
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    os.kill(os.getpid(), number)


def _watch_from_aside(record: Path, tag: str) -> None:
    """Leaves a process, which is not the command's child, until the record appears or the command ends."""
    try:
        command_ended = os.pidfd_open(os.getpid())
    except (OSError, AttributeError):  # Linux before 5.3
        return
    child = os.fork()
    if child == 0:
        try:
            if os.fork() == 0:
                os.dup2(command_ended, 0)
                os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # the launcher's connection to the rank is among them
                while not select.select([0], [], [], _WATCH_SECONDS)[0]:
                    if _launches(record, tag):
                        os._exit(0)
                _say_if_unrecorded(record, tag)
        finally:
            os._exit(0)
    with suppress(ChildProcessError):  # where SIGCHLD is ignored
        os.waitpid(child, 0)
    os.close(command_ended)


def _launches(record: Path, tag: str) -> list[Path]:
    try:
        return [launch for launch in record.iterdir() if f"Z-{tag}" in launch.name]
    except OSError:
        return []


def _can_write(record: Path) -> bool:
    above = next(folder for folder in (record, *record.parents) if os.path.exists(folder))  # noqa: PTH110
    trial = above / f".tracesync-{os.urandom(8).hex()}"
    try:
        trial.mkdir()
        trial.rmdir()
    except OSError:
        return False
    return True


def _say_if_unrecorded(record: Path, tag: str) -> None:
    launches = _launches(record, tag)
    for launch in launches:
        with suppress(OSError):
            launch.rmdir()  # empty only where the wrapper has said why
    if not launches and _can_write(record):  # else the wrapper has warned of that
        print(
            f"tracesync: warning: nothing was recorded in {str(record)!r}. Most likely the program never reached "
            "MPI_Init, or is linked statically, or its ranks ran on hosts that do not share this folder",
            file=sys.stderr,
            flush=True,
        )
