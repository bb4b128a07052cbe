"""The folder that a user names for a program's output."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mlwheel.base.errors import InputError


def normalised(folder: Path) -> Path:
    """A spelling that means the same before and after the folder is made.

    While `new` is missing, `dist/new/..` leads nowhere, so nothing in it would seem to be in the
    way. Once it is made, that is `dist`.
    """
    real = Path(os.path.realpath(folder))
    return folder if os.path.isdir(folder) or folder.absolute() == real else real  # noqa: PTH112


@contextmanager
def creating(folder: Path) -> Iterator[None]:
    """Makes a normalised folder, and checks it. A refusal removes the empty ones that it made."""
    missing = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        _make(folder)
        yield
    except InputError:
        for path in missing:
            with suppress(OSError):
                path.rmdir()
        raise


def _make(folder: Path) -> None:
    try:
        if folder.is_file():
            raise InputError(f"{folder}: it is a file, and must be a folder")
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write to the folder {folder}: {error.strerror}") from None
