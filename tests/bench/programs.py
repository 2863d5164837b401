"""Builds the benchmark's C programs. Two of them need the OTF2 library, which is found or fetched without root."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

from tests.places import PROJECT

SOURCES = Path(__file__).parent
BUILT = PROJECT / "build/bench"
COMPILER = [*shlex.split(os.environ.get("CC", "cc")), "-O2", "-Wall", "-Wextra", "-Werror"]
NO_OTF2 = "the benchmark needs OTF2 3's headers: install libopen-trace-format2-dev, or put otf2-config on PATH"


class BenchError(Exception):
    pass


def output_of(command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    if done.returncode:
        raise BenchError(f"`{shlex.join(done.args)}` ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def _installed_otf2():
    yield from (["-lopen-trace-format2"], ["-lotf2"])
    if shutil.which("otf2-config"):
        yield " ".join(output_of(["otf2-config", part]) for part in ("--cflags", "--ldflags", "--libs")).split()


def otf2_of_the_python_package(folder):
    """Its wheel has the whole C library, and its source archive has the headers."""
    from _otf2.Config import lib_path

    name = f"otf2-{version('otf2')}"
    source = folder / name
    header = source / "include/otf2/OTF2_ErrorCodes.h"
    if not header.exists():
        download = ["download", "--no-deps", "--no-binary", "otf2", "--dest", folder, name.replace("-", "==")]
        try:
            output_of([sys.executable, "-m", "pip", *download])
        except BenchError as error:
            raise BenchError(NO_OTF2) from error
        output_of(["tar", "--no-same-owner", "-xf", folder / f"{name}.tar.gz", "-C", folder])
        templates = Path("common/utils/src/exception")
        codes = ["OTF2", "share/otf2/otf2.errors", header, folder / "errors.h", templates / "ErrorCodes.tmpl.h"]
        output_of([templates / "finalize_error_codes.sh", *codes], cwd=source)
    return ["-isystem", source / "include", lib_path()]


@cache
def installed_otf2():
    """The compiler flags for this machine's OTF2 3, or None."""
    probe = "#include <otf2/otf2.h>\nint main(void) { return !OTF2_Reader_Open(0) + OTF2_COMM_FLAG_NONE; }"
    for flags in _installed_otf2():
        with tempfile.TemporaryDirectory() as folder:
            command = [*COMPILER, "-xc", "-", "-xnone", *flags]
            if subprocess.run(command, cwd=folder, input=probe, text=True, capture_output=True).returncode == 0:
                return flags
    return None


def build(name, folder, flags=()):
    output_of([*COMPILER, "-o", folder / name, SOURCES / f"{name}.c", *flags, "-lm"])
    return folder / name


@cache
def program(name):
    BUILT.mkdir(parents=True, exist_ok=True)
    return build(name, BUILT, (installed_otf2() or otf2_of_the_python_package(BUILT)) if "otf2" in name else ())
