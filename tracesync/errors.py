"""The errors that users see. A message is one line: the file, the cause and the remedy."""


class TracesyncError(Exception):
    """Bad usage or bad input."""


class TooLongError(TracesyncError):
    """Times or offsets that lie years apart. Whoever knows the file adds its name."""

    def __init__(self) -> None:
        super().__init__("its times or offsets span over 2^59 ticks, which no run does; the trace is damaged")


class NoEvidenceError(TracesyncError):
    """Nothing relates some clock of the trace to the global one."""
