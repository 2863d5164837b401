"""Paragraphs and tables on standard output: fitted and coloured on a terminal, plain and whole in a pipe."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from tracesync.reports.words import printable

_GAP = "  "
_PROSE_WIDTH = 110  # longer lines are hard to read, however wide the terminal


@dataclass(frozen=True)
class Column:
    title: str
    cells: Sequence[str]
    left: bool = False
    spare: int = 0
    """Where a terminal is too narrow, the column with the highest number goes first. 0 always stays."""


class Screen:
    """Collects lines, and shows them at once.

    It aligns tables itself: rich takes seconds for thousands of rows, and a tenth of a small fix to import.
    """

    def __init__(self) -> None:
        self._width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        self._lines: list[tuple[str, str]] = []

    def gap(self) -> None:
        if self._lines and self._lines[-1][0]:
            self._lines.append(("", ""))

    def say(self, text: str, style: str = "", *, label: str = "") -> None:
        """A paragraph, hanging from its label."""
        text = _shown(text)
        lines = [label + text]
        if self._width:
            lines = textwrap.wrap(
                text,
                min(self._width, _PROSE_WIDTH),
                initial_indent=label,
                subsequent_indent=" " * len(label),
                break_long_words=False,
                break_on_hyphens=False,
            )
        self._lines += [(line, style) for line in lines]

    def table(self, columns: Sequence[Column], styles: Sequence[str] | None = None) -> None:
        padded = [(column.spare, _pad(column)) for column in columns]
        while self._width and sum(len(cells[0] + _GAP) for _, cells in padded) - len(_GAP) > self._width:
            sparest = max(padded, key=lambda column: column[0])
            if not sparest[0]:
                break
            padded.remove(sparest)
        head, *body = (_GAP.join(row).rstrip() for row in zip(*(cells for _, cells in padded), strict=True))
        self._lines += [(head, "bold"), *zip(body, styles or [""] * len(body), strict=True)]
        if len(padded) < len(columns):
            self.say("Widen the terminal to see every column.", "dim")

    def show(self) -> None:
        if self._width is None:
            sys.stdout.write("".join(f"{line}\n" for line, _ in self._lines))
            return
        from rich.console import Console
        from rich.segment import Segment, Segments

        console = Console()
        segments = []
        for line, style in self._lines:
            segments += [Segment(line, console.get_style(style or "none")), Segment.line()]
        console.print(Segments(segments), crop=False)


def _shown(text: str) -> str:
    text = printable(text)
    encoding = sys.stdout.encoding or "utf-8"
    if text.isascii() or encoding.lower() == "utf-8":
        return text
    return text.replace("µs", "us").encode(encoding, "backslashreplace").decode(encoding)


def _cells_wide(text: str) -> int:
    if text.replace("µ", "u").isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _pad(column: Column) -> list[str]:
    cells = [_shown(cell) for cell in (column.title, *column.cells)]
    widths = [_cells_wide(cell) for cell in cells]
    widest = max(widths)
    align = str.ljust if column.left else str.rjust
    return [align(cell, len(cell) + widest - width) for cell, width in zip(cells, widths, strict=True)]
