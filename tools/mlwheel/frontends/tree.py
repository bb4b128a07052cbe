"""A folder in which a program keeps its own files up to date, and touches no others."""

import fcntl
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError, blame, refusing
from mlwheel.base.files import creating, replacing
from mlwheel.formats.zip import check_name
from mlwheel.wheel.files import blocks_of, digest_of

# A symlink is listed by its target, where a file is by its digest.
_LINK = "link="


@dataclass(frozen=True)
class Content:
    digest: str
    blocks: Callable[[], Iterable[bytes]]
    executable: bool = False

    @classmethod
    def of(cls, data: bytes) -> "Content":
        return cls(digest_of([data]), lambda: [data])

    @classmethod
    def link_to(cls, target: Path) -> "Content":
        return cls(f"{_LINK}{target}", list)


@dataclass(frozen=True)
class Changes:
    written: int
    removed: int
    notices: list[str]
    """Where the files went that somebody had edited."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and has a second run into it wait."""
    with creating(folder):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


class OwnedTree:
    def __init__(self, folder: Path, list_name: str) -> None:
        self._folder = Path(os.path.realpath(folder))
        self._list = self._folder / list_name

    def replace_with(self, contents: Mapping[str, Content]) -> Changes:
        with locked(self._folder):
            owned = self._read_list()
            found = {name: self._digest(name, owned) for name in {*owned, *contents}}
            outdated = [name for name in contents if found[name] != contents[name].digest]
            stale = [name for name in owned if name not in contents and found[name]]
            for name in sorted({*outdated, *contents.keys() - owned}):
                self._check_free(name, owned)

            # After a kill, every file that this run may have written is still known as ours.
            both = {name: [*owned.get(name, []), new.digest] for name, new in contents.items()}
            self._write_list(owned | both)
            edited = [n for n in outdated + stale if found[n] and found[n] not in owned[n]]
            notices = [
                f"{n} was edited here, and that version is now {self._save(n)}" for n in edited
            ]
            for name in stale:
                self._remove(name)
            for name in outdated:
                self._write(name, contents[name])
            self._write_list({name: [new.digest] for name, new in contents.items()})
        return Changes(len(outdated), len(stale), notices)

    def _read_list(self) -> dict[str, list[str]]:
        if not self._list.exists():
            return {}
        with blame(self._list):
            reason = "it is damaged. Choose an empty folder"
            with refusing(reason, ValueError, TypeError, AttributeError):
                owned = {name: list(v) for name, v in json.loads(self._list.read_bytes()).items()}
            for name in owned:
                check_name(name)
        return owned

    def _write_list(self, owned: Mapping[str, list[str]]) -> None:
        self._list.parent.mkdir(exist_ok=True)
        with replacing(self._list) as file:
            file.write(json.dumps(owned, indent=0, sort_keys=True).encode())

    def _own_link(self, path: Path, owned: Mapping[str, list[str]]) -> str | None:
        if path.is_symlink() and path.parent.resolve() == path.parent:
            listed = f"{_LINK}{path.readlink()}"
            return listed if listed in owned.get(str(path.relative_to(self._folder)), []) else None
        return None

    def _digest(self, name: str, owned: Mapping[str, list[str]]) -> str | None:
        """None unless our link or a regular file is there, and not by way of a symlink."""
        path = self._folder / name
        if link := self._own_link(path, owned):
            return link
        if not path.is_file() or path.resolve() != path:
            return None
        with path.open("rb") as file:
            return digest_of(blocks_of(file))

    def _check_free(self, name: str, owned: Mapping[str, list[str]]) -> None:
        path = self._folder / name
        if path.is_dir():
            inside = [p for p in path.rglob("*") if p.is_file() and p.suffix != ".pyc"]
        else:
            inside = [path]
        for other in [*inside, *(self._folder / parent for parent in Path(name).parents)]:
            is_foreign = other.is_file() and str(other.relative_to(self._folder)) not in owned
            if is_foreign or (other.is_symlink() and not self._own_link(other, owned)):
                raise InputError(
                    f"{other}: this command did not write it, and it is in the way of {name}. "
                    "Move it, or choose another folder"
                )

    def _save(self, name: str) -> Path:
        number = 1
        while (copy := self._list.parent / "edited" / str(number) / name).exists():
            number += 1
        copy.parent.mkdir(parents=True, exist_ok=True)
        return (self._folder / name).rename(copy)

    def _remove(self, name: str) -> None:
        path = self._folder / name
        path.unlink(missing_ok=True)
        # Python would still import a folder that holds only bytecode, as a namespace package.
        for compiled in (path.parent / "__pycache__").glob("*.pyc"):
            if compiled.name.startswith(f"{path.stem}.") and path.suffix == ".py":
                compiled.unlink()
        with suppress(OSError):
            (path.parent / "__pycache__").rmdir()
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (self._folder / parent).rmdir()

    def _write(self, name: str, content: Content) -> None:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content.digest.startswith(_LINK):
            path.unlink(missing_ok=True)
            path.symlink_to(content.digest.removeprefix(_LINK))
            return
        # A new file, so that a process which has the old library mapped keeps running.
        with replacing(path) as file:
            file.writelines(content.blocks())
            if content.executable:
                mode = os.fstat(file.fileno()).st_mode
                os.fchmod(file.fileno(), mode | (mode & 0o444) >> 2)
