"""The environment that loads the wrapper into a job. Every rank may import this, so it stays off heavy modules."""

import os
from pathlib import Path

from tracesync.errors import TracesyncError

LIBRARY = Path(__file__).absolute().with_name("libtracesync.so")

# A Slurm batch script has SLURM_PROCID too, but only a job step has the number of its tasks.
_RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID")
_SLURM_RANK, _SLURM_STEP = "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"


def built_library() -> Path:
    if not LIBRARY.is_file():
        raise TracesyncError(f"{LIBRARY}: the wrapper is missing; install tracesync again, with a C compiler at hand")
    return LIBRARY


def preloadable_library() -> Path:
    """LD_PRELOAD splits at spaces and colons and has no quoting, so such a path gets a link in the user's cache."""
    library = built_library()
    if _is_one_word(library):
        return library
    from hashlib import sha256

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    link = cache / "tracesync" / sha256(bytes(library)).hexdigest()[:16] / library.name
    if not _is_one_word(link):
        raise TracesyncError(
            f"{library}: LD_PRELOAD cannot hold a space or a colon; "
            "set XDG_CACHE_HOME to a folder without one that all hosts share, or install tracesync in such a folder"
        )
    link.parent.mkdir(parents=True, exist_ok=True)
    try:
        link.symlink_to(library)
    except FileExistsError:
        if link.resolve() != library.resolve():
            raise TracesyncError(f"{link}: should be a link to {library}; remove it") from None
    return link


def _is_one_word(path: Path) -> bool:
    return not set(str(path)) & set(" :")


def own_rank() -> str | None:
    """This process's rank, if a launcher started it."""
    names = (*_RANK_VARIABLES, _SLURM_RANK) if _SLURM_STEP in os.environ else _RANK_VARIABLES
    return next((os.environ[name] for name in names if name in os.environ), None)


def with_wrapper(preloads: str) -> str:
    """A value of LD_PRELOAD. The wrapper goes last, since a sanitizer's runtime insists on being first."""
    others = [library for library in preloads.replace(":", " ").split() if Path(library).name != LIBRARY.name]
    return ":".join([*others, str(preloadable_library())])


def wrapper_variables(record: str, settings: dict[str, str], tag: str) -> dict[str, str]:
    """What every rank needs."""
    ours = {"record": record, "tag": tag, **settings}
    return {
        **{name: value for name, value in os.environ.items() if name.startswith("TRACESYNC_")},
        **{f"TRACESYNC_{name.upper()}": value for name, value in ours.items()},
        "LD_PRELOAD": with_wrapper(os.environ.get("LD_PRELOAD", "")),
    }
