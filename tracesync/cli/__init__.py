"""The command line. Each command is a module with `configure(parser)` and `execute(args) -> exit status`."""

import argparse
import os
import signal
import sys
from importlib import import_module

from tracesync.errors import TracesyncError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

COMMANDS = {
    "run": "run an MPI job and record its clocks",
    "preload": "print the path of the wrapper library",
    "fix": "rewrite a trace onto one global timeline",
    "check": "count the violations in a trace",
    "report": "show each rank's offset, drift and error",
    "sync": "measure the clocks of a set of hosts, under mpirun",
    "simulate": "predict accuracy and cost on a simulated machine",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> "NoReturn":
        raise TracesyncError(f"{message}; see `{self.prog} --help`")


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="tracesync", description="Put the traces of MPI jobs on one global timeline.")
    if argv[:1] == ["--version"]:
        from importlib.metadata import version

        parser.add_argument("--version", action="version", version=f"tracesync {version('tracesync')}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if argv[:1] == [name]:
            module = import_module(f"tracesync.cli.{name}")
            module.configure(command)
            command.set_defaults(execute=module.execute)
    return parser.parse_args(argv)


def _fail(message: str) -> int:
    from tracesync.reports.words import printable

    if message:
        print(f"tracesync: error: {printable(message)}", file=sys.stderr)
    return 2


def main(argv: list[str] | None = None) -> int:
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        status: int = args.execute(args)
        sys.stdout.flush()
    except TracesyncError as error:
        return _fail(str(error))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status
