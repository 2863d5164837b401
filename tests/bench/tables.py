"""Markdown tables, printed a row at a time so that a long benchmark shows its progress."""


class Table:
    def __init__(self, title, *columns, first_width=24):
        self._widths = [max(first_width, len(columns[0])), *(max(8, len(column)) for column in columns[1:])]
        print(f"\n### {title}\n")
        self.row(*columns)
        self.row(":" + "-" * (self._widths[0] - 1), *("-" * (width - 1) + ":" for width in self._widths[1:]))

    def row(self, name, *values):
        cells = (str(value).rjust(width) for value, width in zip(values, self._widths[1:], strict=True))
        print("| " + " | ".join([name.ljust(self._widths[0]), *cells]) + " |", flush=True)
