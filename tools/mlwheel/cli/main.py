"""Parses the command line, and turns errors into one line and an exit status."""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from mlwheel.cli import diff, rewrite
from mlwheel.errors import InputError, describe

_OBJECTS_PER_COLLECTION = 200_000
_AT_FAULT = 1
_WRONG_USAGE = 2
_SIGNALLED = 128


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_WRONG_USAGE, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="mlwheel", description="Finishes wheels that hold native code.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary, configure in [
        ("retag", "change the name, version or tags", rewrite.configure_retag),
        ("repair", "mend search paths and NEEDED entries, and retag", rewrite.configure_repair),
        ("diff", "show how two wheels differ", diff.configure),
    ]:
        configure(commands.add_parser(name, help=summary, description=summary.capitalize() + "."))
    args = parser.parse_args(arguments)

    # A large wheel is some 100,000 objects that all stay alive, and collecting only walks them.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # Unwinding removes a partial output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_SIGNALLED + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # As under `| head`. Python would complain when it flushes again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _SIGNALLED + signal.SIGPIPE
    except (InputError, OSError) as error:
        print(f"mlwheel: error: {describe(error)}", file=sys.stderr)
        return _AT_FAULT
    except KeyboardInterrupt:
        print("mlwheel: interrupted", file=sys.stderr)
        return _SIGNALLED + signal.SIGINT
    return 0
