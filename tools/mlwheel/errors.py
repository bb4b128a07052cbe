"""The one exception for input that the user must mend."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Its text is a whole message: one line, naming the cause."""


@contextmanager
def blame(subject: object) -> Iterator[None]:
    """Puts the name of a file in front of any InputError raised within."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None


def describe(error: InputError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
