"""Damages traces at random. Each must then go through, or get one clear error.

    python -m tests.fuzz --sanitize --inputs 100000 TARGET...

A target is the folder of a small trace, or a module with a function `fuzz(scratch, inputs, seed)`, such as
tests.traces.otf2.fuzzing. With --sanitize, the loops are first built under AddressSanitizer and UBSan, in a copy.
"""

import argparse
import faulthandler
import importlib
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tests.places import PROJECT
from tracesync.causality.pushes import PUSH
from tracesync.clocks.maps import ClockMap
from tracesync.errors import TracesyncError
from tracesync.traces.opening import open_trace
from tracesync.traces.trace import Correction

TELLING_BYTES = (0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 0x23, 0x42, 0x7F, 0x80, 0xFE, 0xFF)
HANG_SECONDS = 300


def damage(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 1, 2, 5))):
        at, length = rng.randrange(len(data) + 1), rng.choice((1, 2, 4, 8, 9, 40))
        match rng.randrange(9):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + length]
            case 2:
                data[at:at] = rng.randbytes(length)
            case 3:
                data[at : at + length] = bytes([rng.choice((0, 0xFF))]) * length
            case 4:
                source = rng.randrange(len(data) + 1)
                data[at : at + length] = data[source : source + length]
            case 5 | 6:
                data[at : at + 1] = [rng.choice(TELLING_BYTES)]
            case _:
                data[at : at + 1] = rng.randbytes(1)
    return bytes(data)


@contextmanager
def damaged(files, rng):
    """One of the files is changed or missing for the time."""
    file = rng.choice(files)
    whole = file.read_bytes()
    if rng.random() < 0.02:
        file.unlink()
    else:
        file.write_bytes(damage(whole, rng))
    try:
        yield file
    finally:
        file.write_bytes(whole)


def some_correction(stream, rng):
    first = min(stream.first_ticks or 0, 2**62)
    pushes = np.array([(first + 7, rng.randrange(4), first + 7 + rng.randrange(1000))], PUSH)
    return Correction(ClockMap.through([first, first + 10**6], [7, 107]), pushes)


def exercise(path, out, salvage, rng):
    """Open, scan and rewrite a trace. Returns the error, or None after opening what was written."""
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    try:
        trace = open_trace(path, salvage=salvage)
        corrections = [some_correction(stream, rng) for stream in trace.streams]
        trace.begin_rewrite(out)
        written = []
        for stream, correction in enumerate(corrections):
            trace.scan(stream, len, int)
            trace.region_ticks(stream, ["MPI_Init"])
            written.append(trace.rewrite(stream, correction, out, int))
        trace.finish_rewrite(corrections, written, out)
    except TracesyncError as error:
        assert str(error).startswith(str(path.parent)) and "\n" not in str(error), error
        return error
    open_trace(out)
    return None


def fuzz_trace(seed_trace, scratch, inputs, seed):
    """Returns how many inputs went through, and how many were refused."""
    folder = Path(shutil.copytree(seed_trace, scratch / "in"))
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    counts = Counter()
    for rng in generators(inputs, seed):
        with damaged(files, rng):
            counts["refused" if exercise(folder, scratch / "out", rng.random() < 0.5, rng) else "passed"] += 1
    return counts


def generators(inputs, seed):
    """One for each input, so that `--seed N --inputs 1` repeats input N."""
    for number in range(seed, seed + inputs):
        os.environ["FUZZ_INPUT"] = str(number)
        yield random.Random(number)


def build_sanitized(copy):
    """Returns the environment in which Python uses the copy."""
    for name in ("tracesync", "tests"):
        shutil.copytree(PROJECT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    directives = ["-Xboundscheck=False", "-Xwraparound=False", "-Xcdivision=True"]
    # Python builds extensions with -fwrapv, so signed overflow is defined in the product too.
    flags = ["-O1", "-g1", "-fwrapv", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    for source in copy.glob("tracesync/**/*_loops.py"):
        subprocess.run([sys.executable, "-m", "cython", "-3", "-I.", *directives, source], cwd=copy, check=True)
        library = source.with_suffix(sysconfig.get_config_var("EXT_SUFFIX"))
        include = "-I" + sysconfig.get_paths()["include"]
        subprocess.run(
            ["gcc", "-shared", "-fPIC", *flags, include, source.with_suffix(".c"), "-o", library], check=True
        )
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    options = "detect_leaks=0:max_allocation_size_mb=512:quarantine_size_mb=16:malloc_context_size=0"
    return {"LD_PRELOAD": runtime, "ASAN_OPTIONS": options, "PYTHONMALLOC": "malloc", "PYTHONPATH": str(copy)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--inputs", type=int, default=10000, help="for each target")
    parser.add_argument("--seed", type=int, default=0, help="the number of the first input")
    parser.add_argument("--sanitize", action="store_true")
    args = parser.parse_args()
    targets = [str(Path(target).resolve()) if Path(target).is_dir() else target for target in args.targets]
    if args.sanitize:
        with tempfile.TemporaryDirectory() as copy:
            command = [sys.executable, "-m", "tests.fuzz", f"--inputs={args.inputs}", f"--seed={args.seed}", *targets]
            return subprocess.run(command, cwd=copy, env=os.environ | build_sanitized(Path(copy))).returncode
    for target in targets:
        counts = Counter()
        for seed in range(args.seed, args.seed + args.inputs, 2000):
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            with tempfile.TemporaryDirectory() as scratch:
                batch = Path(scratch), min(2000, args.seed + args.inputs - seed), seed
                try:
                    is_trace = Path(target).is_dir()
                    counts += fuzz_trace(target, *batch) if is_trace else importlib.import_module(target).fuzz(*batch)
                except Exception as error:
                    error.add_note(f"at input {os.environ.get('FUZZ_INPUT')} of {target}")
                    raise
            print(f"{target}: {counts.total():,} inputs, {dict(counts)}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
