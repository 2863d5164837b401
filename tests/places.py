"""Where the tests find the project, and the optional folder of other people's traces beside it."""

import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
SAMPLES = PROJECT / "samples"
SHARED = PROJECT.parent / "shared"
TRACESYNC = Path(sys.executable).with_name("tracesync")
