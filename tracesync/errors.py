"""The errors that users see. A message is one line: the file, the cause and the remedy."""


class TracesyncError(Exception):
    """Bad usage or bad input."""


class NoEvidenceError(TracesyncError):
    """Nothing relates some clock of the trace to the global one."""
