"""tracesync preload: print the path of the wrapper library."""

import argparse
import sys

from tracesync.record.launch import preloadable_library


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "For example: LD_PRELOAD=$(tracesync preload) TRACESYNC_RECORD=$PWD/clocks srun ./app"


def execute(args: argparse.Namespace) -> int:
    sys.stdout.buffer.write(bytes(preloadable_library()) + b"\n")
    return 0
