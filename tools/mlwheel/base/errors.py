"""The one exception for input that the user must fix."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mlwheel.base.text import shown

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class InputError(Exception):
    """Its text is a whole message: one line, naming the cause."""

    def __init__(self, reason: str, subject: object = None) -> None:
        super().__init__(reason if subject is None else f"{subject}: {reason}")
        self.reason = reason


class ReportError(InputError):
    """Its text has several lines, and any line break within a value is already escaped."""


@contextmanager
def blame(subject: object) -> Iterator[None]:
    """Puts the name of a file in front of any InputError raised within."""
    try:
        yield
    except InputError as error:
        raise type(error)(str(error), subject) from None


@contextmanager
def refusing(reason: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turns those exceptions into an InputError. The last {error} stands for their text."""
    try:
        yield
    except kinds as error:
        raise InputError(str(error).join(reason.rsplit("{error}", 1))) from None


@contextmanager
def writing_in(folder: object) -> Iterator[None]:
    """Says which disk is full, since a temporary file has no name to go by."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and error.filename is None:
            error.filename = f"a temporary file in {folder}"
        raise


def describe(error: InputError | OSError) -> str:
    """Safe to print."""
    if isinstance(error, ReportError):
        return "\n".join(map(shown, str(error).split("\n")))
    if isinstance(error, OSError) and error.strerror:
        return shown(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
    return shown(str(error))


@contextmanager
def exit_on_fault() -> Iterator[None]:
    """Ends the program with one line and status 1, instead of a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {describe(error)}")
