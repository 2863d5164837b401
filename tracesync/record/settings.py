"""What to record. wrapper/settings.c holds the same defaults and limits, for users who preload it by hand."""

import os

from tracesync.errors import TracesyncError

DEFAULT_RECORD = "tracesync-records"
ALGORITHMS = ("tree", "median", "linear")
MAX_BARRIERS = 1_000_000
PROBE_SECONDS = (0.001, 86_400)
_MAX_INTERFACE_BYTES = 15  # the kernel's IFNAMSIZ, less the final zero


def record_folder(given: "str | os.PathLike[str] | None") -> str:
    """Absolute, so that it stays put when a launcher or a program changes directory."""
    return os.path.join(os.getcwd(), given or os.environ.get("TRACESYNC_RECORD") or DEFAULT_RECORD)  # noqa: PTH109, PTH118


def checked_settings(
    algorithm: str | None, barriers: int | None, probe: float | None, probe_interface: str | None
) -> dict[str, str]:
    """The settings that are given, as the wrapper reads them."""
    if algorithm is not None and not set(algorithm.split(",")) <= set(ALGORITHMS):
        raise TracesyncError(f"no algorithm {algorithm!r}; choose tree, median or linear, or several as in tree,linear")
    if barriers is not None and not 1 <= barriers <= MAX_BARRIERS:
        raise TracesyncError(f"cannot take {barriers} barriers in a round; choose from 1 to {MAX_BARRIERS:,}")
    if probe is not None and not PROBE_SECONDS[0] <= probe <= PROBE_SECONDS[1]:
        raise TracesyncError(f"cannot probe every {probe} s; choose from {PROBE_SECONDS[0]} to {PROBE_SECONDS[1]:,}")
    if probe_interface is not None and not 0 < len(os.fsencode(probe_interface)) <= _MAX_INTERFACE_BYTES:
        raise TracesyncError(f"{probe_interface!r} is no name of a network interface; `ip link` lists them")
    settings = {"algorithm": algorithm, "barriers": barriers, "probe": probe, "probe_interface": probe_interface}
    return {name: str(value) for name, value in settings.items() if value is not None}
