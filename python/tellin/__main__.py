"""The `tellin` command, which is the binary that the package carries."""

import os
import signal
import sys
from typing import NoReturn

from .options import PROGRAMS


def main() -> NoReturn:
    # Python ignores these, and a shell must not inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(PROGRAMS / "tellin", ["tellin", *sys.argv[1:]])


if __name__ == "__main__":
    main()
