"""The lines and fields of a table, as editors and spreadsheets leave them. Every error names its line."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.record.cells import MAX_RANKS

MAX_BYTES = 64 * 2**20
"""Room for a drift table of 1,000 hosts and 3,000 rows."""
MAX_LINES = 2**20
_MAX_NS = 2**62  # 146 years, so that two such values add up without overflow
_MAX_HOST_LETTERS = 255  # the limit of DNS and of gethostname
_NUMBER = re.compile(r"[+-]?(\d{1,24}(\.\d{0,24})?|\.\d{1,24})([eE][+-]?\d{1,3})?", re.ASCII)
_NUMERIC = re.compile(r"[+-]?[.,]?\d[\d.,eE+-]*")
_COMMENT = re.compile(r"(?:^|\s)#")
# A spreadsheet's separator follows the first field. A comma within the first of several numbers is none.
_SEPARATOR = re.compile(r'\s*+(?!\d+,\d+\s+-?\d)(?:"[^"]*"|[^\s,;|]*+)\s*+([,;|])')
_SUMMARY = re.compile(r"((grand|sub)[_-]?)?totals?:?|(sum|average|avg|mean|median):?", re.IGNORECASE)
_NO_VALUE = {"", "nan", "-nan"}  # ovnisync prints NaN as the deviation of a single sample


def looks_numeric(field: str) -> bool:
    """Whether a field is meant as a number, however it is spelt."""
    return _NUMERIC.fullmatch(field) is not None


@dataclass(frozen=True, slots=True)
class Line:
    path: Path
    number: int
    fields: list[str]
    ended: bool
    """False for a last line with no line break."""

    def error(self, problem: str) -> TracesyncError:
        return TracesyncError(f"{self.path}, line {self.number}: {problem}")

    def expect(self, columns: Sequence[str]) -> None:
        if len(self.fields) != len(columns):
            names = ", ".join(columns[:6]) + (", ..." if len(columns) > 6 else "")
            raise self.error(
                f"{len(self.fields)} fields, not {len(columns)} ({names[:200]}); mend the line, or start it with #"
            )

    def host(self, column: int) -> str:
        name = self.fields[column]
        if not 0 < len(name) <= _MAX_HOST_LETTERS or " " in name or not name.isprintable():
            raise self.error(f"{name[:40]!r} is no host name; separate the fields in the same way throughout")
        if _SUMMARY.fullmatch(name):
            raise self.error(f"{name} seems to sum up the hosts; delete it, or if it is a host, add its domain")
        return name

    def integer(self, column: int, power_of_ten: int = 0) -> int:
        """The field times a power of ten, exactly. A fraction is cut off, as ovniemu does."""
        value = self._decimal(column).scaleb(power_of_ten)
        field = self.fields[column]
        if abs(value) >= _MAX_NS:
            raise self.error(f"{field} is out of range; check its unit")
        # The formats print down to the microsecond at least. A spreadsheet's 8.2257E+13 has lost digits.
        if "e" in field.lower() and int(value.as_tuple().exponent) > (3 if power_of_ten else 0) and value:
            raise self.error(f"{field} has been rounded; write the number with all its digits")
        return int(value)

    def rank(self, column: int) -> int:
        rank = self.integer(column)
        if not 0 <= rank < MAX_RANKS:
            raise self.error(f"{self.fields[column]} is no rank; ranks go from 0 to {MAX_RANKS - 1}")
        return rank

    def real(self, column: int) -> float:
        if self.fields[column].lower() in _NO_VALUE:
            return math.nan
        if abs(value := self._decimal(column)) >= _MAX_NS:
            raise self.error(f"{self.fields[column]} is out of range; check its unit")
        return float(value)

    def _decimal(self, column: int) -> Decimal:
        field = self.fields[column]
        if not _NUMBER.fullmatch(field):
            raise self.error(
                f"{field[:40]!r} is not a plain number; write it like -1234.5, with no unit or thousands separator"
            )
        return Decimal(field)


def read_lines(path: Path) -> list[Line]:
    """The lines that hold something but a comment. There is at least one."""
    texts = _read_text(path).splitlines(keepends=True)
    if len(texts) > MAX_LINES:
        raise TracesyncError(f"{path}: more than {MAX_LINES:,} lines, the limit for an offset table; is it one?")
    lines = []
    for number, text in enumerate(texts, start=1):
        try:
            fields = _split(_COMMENT.split(text, maxsplit=1)[0].replace("−", "-"))
        except csv.Error as error:
            raise Line(path, number, [], ended=True).error(f"{error}; is this an offset table?") from None
        if fields:
            lines.append(Line(path, number, fields, ended=text[-1].isspace()))
    if not lines:
        raise TracesyncError(f"{path}: the offset table is empty; measure again with `tracesync sync`")
    return lines


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TracesyncError(f"{path}: {error.strerror}; name a readable offset table") from None
    if len(content) > MAX_BYTES:
        raise TracesyncError(f"{path}: larger than {MAX_BYTES >> 20} MiB, the limit for an offset table; is it one?")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        number = content.count(b"\n", 0, error.start) + 1
        raise TracesyncError(
            f"{path}, line {number}: not UTF-8 text; if this is an offset table, save it as UTF-8"
        ) from None


def _split(text: str) -> list[str]:
    if separator := _SEPARATOR.match(text):
        (cells,) = csv.reader([text.strip()], delimiter=separator[1], skipinitialspace=True)
        fields = [cell.strip() for cell in cells]
    else:
        fields = [field.strip('"') for field in text.split()]
    while fields and not fields[-1]:
        fields.pop()
    return fields[next((index for index, field in enumerate(fields) if field), 0) :]
