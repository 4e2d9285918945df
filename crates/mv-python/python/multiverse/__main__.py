"""The `multiverse` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command on this process's arguments, and returns its exit code."""
    # The command has its own way with Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["multiverse", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
