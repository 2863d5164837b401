"""Builds the compiled parts: the hot loops, and the wrapper that is preloaded into MPI jobs."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

WRAPPER = "tracesync.record.libtracesync"
WRAPPER_SOURCES = Path("tracesync/record/wrapper")
# No fused multiply-add: a time must map to the same tick on every machine and in every loop.
LOOP_FLAGS = ["-O3", "-g0", "-fwrapv", "-fno-math-errno", "-ffp-contract=off"]
WRAPPER_FLAGS = ["-std=gnu11", "-O2", "-Wall", "-Wextra", "-Wconversion", "-fvisibility=hidden", "-pthread"]
DIRECTIVES = {"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True}
JOBS = min(8, len(os.sched_getaffinity(0)))  # a login node is shared


class Build(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        """The wrapper is no Python module, so its name carries no interpreter tag."""
        name = Path(super().get_ext_filename(fullname))
        return str(name.with_name("libtracesync.so") if name.name.startswith("libtracesync.") else name)

    def run(self) -> None:
        if self.editable_mode:  # pip's own folder is temporary, so every install would compile everything again
            self.build_lib = "build/editable"
        super().run()

    def build_extensions(self) -> None:
        """Cython runs only here, so that reading the metadata or packing an sdist takes no time."""
        loops = [extension for extension in self.extensions if extension.name != WRAPPER]
        translated = cythonize(loops, build_dir="build/cython", compiler_directives=DIRECTIVES, nthreads=JOBS)
        for extension, translation in zip(loops, translated, strict=True):
            extension.sources = translation.sources
        self.parallel = JOBS
        super().build_extensions()


def loop(path: Path) -> Extension:
    name = ".".join(path.with_suffix("").parts)
    return Extension(name, [str(path)], depends=["setup.py"], extra_compile_args=LOOP_FLAGS)


wrapper = Extension(
    WRAPPER,
    sorted(map(str, WRAPPER_SOURCES.glob("*.c"))),
    depends=["setup.py", *sorted(map(str, WRAPPER_SOURCES.glob("*.h")))],
    extra_compile_args=WRAPPER_FLAGS,
    extra_link_args=["-pthread"],
    libraries=["dl"],
)
if __name__ == "__main__":
    setup(
        ext_modules=[*map(loop, sorted(Path("tracesync").rglob("*_loops.py"))), wrapper], cmdclass={"build_ext": Build}
    )
