import sys

from tracesync.cli import main

sys.exit(main())
