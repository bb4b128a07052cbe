"""Entries of a search path in ELF's spelling, seen from where a file is installed."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator

_BUILD_LEAK = re.compile(
    r"""(^|/)(
        _solib_[^/]* | [^/]*\.runfiles | bazel-(out|bin) | execroot | \$EXEC_ORIGIN
        | [^/]*-(opt|dbg|fastbuild)[^/]*-ST-[0-9a-f]+ | ST-[0-9a-f]{12}(_[^/]*)?
    )(/|$)""",
    re.VERBOSE,
)
_ORIGIN = re.compile(r"\$(?:ORIGIN(?![A-Za-z0-9_])|\{ORIGIN\})(.*)")
_IN_SITE_PACKAGES = re.compile(r"[^/]*\.data/(?:purelib|platlib)/(.*)")
_OUTSIDE_SITE_PACKAGES = re.compile(r"[^/]*\.data/(scripts|headers|data)/")


def installed_path(member: str) -> str | None:
    """The member's path relative to site-packages, or None where the installer decides."""
    if _OUTSIDE_SITE_PACKAGES.match(member):
        return None
    inner = _IN_SITE_PACKAGES.fullmatch(member)
    return inner[1] if inner else member


def installed_folder(member: str) -> str | None:
    path = installed_path(member)
    return path and (posixpath.dirname(path) or ".")


def folder_of(member: str) -> str:
    """Its folder relative to site-packages, or if it is installed elsewhere, that in the wheel."""
    return installed_folder(member) or posixpath.dirname(member)


def scheme_of(folder: str) -> str:
    """Empty for site-packages. Only within one scheme is a relative path certain."""
    outside = _OUTSIDE_SITE_PACKAGES.match(f"{folder}/")
    return outside[1] if outside else ""


def is_build_leak(entry: str, origin: str = ".", folders: Collection[str] = ()) -> bool:
    """Whether it has a name that Bazel makes, and leads to none of the wheel's `folders`.

    Bazel's own folder of symlinks counts even if it is shipped, since other wheels would share it.
    """
    found = _BUILD_LEAK.search(entry)
    return bool(found and ("_solib_" in found[0] or reached([entry], origin).isdisjoint(folders)))


def is_absolute(entry: str) -> bool:
    return entry.startswith("/")


def is_portable(entry: str) -> bool:
    """Whether it starts at the file, and neither at the root nor at the current directory."""
    return _origin_suffix(_parts(entry)[0]) is not None


def cleaned(entries: Iterable[str], origin: str = ".", folders: Collection[str] = ()) -> list[str]:
    """Without build leaks, repeats, and empty entries, which mean the current directory."""
    first: dict[str, str] = {}
    for entry in entries:
        if entry and not is_build_leak(entry, origin, folders):
            first.setdefault("/".join(_parts(entry)), entry)
    return list(first.values())


def entry_for(folder: str, origin: str) -> str:
    """The entry that leads from `origin` to `folder`. Both are relative to site-packages."""
    # relpath would consult the current directory for a folder above site-packages.
    root = "/site-packages" * (folder.count("..") + 1)
    relative = posixpath.relpath(f"{root}/{folder}", f"{root}/{origin}")
    return "$ORIGIN" if relative == "." else f"$ORIGIN/{relative}"


def reached(entries: Iterable[str], origin: str) -> set[str]:
    """The folders, relative to site-packages, that the entries are sure to lead to."""
    folders = set()
    for start, *steps in map(_parts, entries):
        # The loader does not fold `missing/..`, so only leading `..` steps are certain.
        ups = steps.count("..")
        suffix = _origin_suffix(start)
        # Above the top, a suffix would go on the name of site-packages itself.
        if suffix is not None and steps[:ups] == [".."] * ups and not (suffix and origin == "."):
            folders.add(posixpath.normpath(posixpath.join(origin + suffix, *steps)))
    return folders


def followed(entries: Iterable[str], origin: str, exists: Callable[[str], bool]) -> Iterator[str]:
    """Where the entries that start at `origin` lead."""
    for start, *steps in map(_parts, entries):
        if (suffix := _origin_suffix(start)) is None:
            continue
        path = origin + suffix
        for step in steps:
            # The kernel walks the path, so `missing/..` leads nowhere.
            if step == ".." and not exists(path):
                break
            path = posixpath.dirname(path) if step == ".." else posixpath.join(path, step)
        else:
            yield path


def _origin_suffix(start: str) -> str | None:
    """The loader substitutes text, so $ORIGIN.libs is a folder beside the file's own.

    None if an entry that starts so does not start at the file.
    """
    found = _ORIGIN.fullmatch(start)
    return found[1] if found else None


def _parts(entry: str) -> list[str]:
    """Where an entry starts, which is "" if it is absolute, and then its steps."""
    start, *steps = re.sub(r"\$\{ORIGIN\}(?!\w)", "$ORIGIN", entry).split("/")
    return [start, *(step for step in steps if step not in ("", "."))]
