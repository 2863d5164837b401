"""Builds the compiled parts: the hot loops, and the wrapper that is preloaded into MPI jobs."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

WRAPPER = "tracesync.record.libtracesync"
WRAPPER_SOURCES = Path("tracesync/record/wrapper")
# No fused multiply-add: a time must map to the same tick on every machine and in every loop.
LOOP_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-ffp-contract=off"]
WRAPPER_FLAGS = ["-std=gnu11", "-O2", "-Wall", "-Wextra", "-Wconversion", "-fvisibility=hidden", "-pthread"]
DIRECTIVES = {"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True}


class Build(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        """The wrapper is no Python module, so its name carries no interpreter tag."""
        name = Path(super().get_ext_filename(fullname))
        return str(name.with_name("libtracesync.so") if name.name.startswith("libtracesync.") else name)


loops = [
    Extension(".".join(path.with_suffix("").parts), [str(path)], extra_compile_args=LOOP_FLAGS)
    for path in sorted(Path("tracesync").rglob("*_loops.py"))
]
wrapper = Extension(
    WRAPPER,
    sorted(map(str, WRAPPER_SOURCES.glob("*.c"))),
    depends=sorted(map(str, WRAPPER_SOURCES.glob("*.h"))),
    extra_compile_args=WRAPPER_FLAGS,
    extra_link_args=["-pthread"],
    libraries=["dl"],
)
setup(
    ext_modules=[*cythonize(loops, build_dir="build/cython", compiler_directives=DIRECTIVES), wrapper],
    cmdclass={"build_ext": Build},
    options={"build_ext": {"parallel": min(4, os.cpu_count() or 1)}},
)
