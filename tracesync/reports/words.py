"""Numbers and names as a person reads them."""

from collections.abc import Iterable, Sequence
from itertools import groupby

UNKNOWN = "-"

_UNITS_NS = (("days", 86400e9), ("h", 3600e9), ("min", 60e9), ("s", 1e9), ("ms", 1e6), ("µs", 1e3))


def duration(ns: float | None) -> str:
    """A length of time, to three digits."""
    if ns is None:
        return UNKNOWN
    for unit, size_ns in _UNITS_NS:
        if abs(ns) >= (2 if unit == "days" else 0.9995) * size_ns:
            value = ns / size_ns
            return f"{value:,.0f} {unit}" if abs(value) >= 100 else f"{value:.3g} {unit}"
    return f"{round(ns)} ns"


def offset(ns: int | None) -> str:
    """An offset, with digits enough to show how it changed during the run."""
    if ns is None:
        return UNKNOWN
    if abs(ns) < 1000:
        return f"{ns:+} ns" if ns else "0 ns"
    if abs(ns) < 10**6:
        return f"{ns / 1e3:+.3f} µs"
    if abs(ns) < 10**9:
        return f"{ns / 1e6:+.3f} ms"
    seconds, microseconds = divmod((abs(ns) + 500) // 1000, 10**6)
    return f"{'-' if ns < 0 else '+'}{seconds}.{microseconds:06} s"


def drift(ppm: float | None) -> str:
    if ppm is None:
        return UNKNOWN
    return f"{ppm:+.3f} ppm" if round(ppm, 3) else "0.000 ppm"


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}{'es' if noun.endswith('s') else 's'}"


def ranges(numbers: Iterable[int], most: int = 3) -> str:
    """Rising numbers as `0-3,8`, cut after `most` runs."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    parts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:most]]
    return ",".join(parts + ["..."] * (len(runs) > most))


def listed(names: Sequence[str], most: int = 3) -> str:
    """`a, b and c`, or `a, b, c and 9 more`."""
    shown = list(names) if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def printable(text: str) -> str:
    """Names from a trace may hold line breaks, terminal escapes or bytes that are no text."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
