"""Adds wheels and sdists to a folder, and brings its checksums and its index up to date."""

import filecmp
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from packaging.utils import InvalidSdistFilename, parse_sdist_filename

from mlwheel.base.errors import InputError, blame, exit_on_fault
from mlwheel.base.files import copy_whole, replacing, sha256_of
from mlwheel.base.text import show
from mlwheel.frontends.run.arguments import folder_parser, input_files
from mlwheel.frontends.run.index import Entry, is_own_page, pages
from mlwheel.frontends.run.overlap import overlaps
from mlwheel.frontends.tree import locked
from mlwheel.wheel import open_wheel
from mlwheel.wheel.variant import Variants

_SUMS = "SHA256SUMS"
_SUM = re.compile(r"([0-9a-fA-F]{64}) [ *](.+)")


def main() -> None:
    inputs, folder = input_files(), folder_parser(__doc__, default="dist").parse_args().folder
    files = [path for path in inputs if not path.is_dir()]
    with exit_on_fault(), locked(folder):
        added = publish(files, folder)
        for symbols in filter(Path.is_dir, inputs):
            _publish_symbols(symbols, folder / "debug_symbols")
        for warning in overlaps([path for path in files if path.suffix == ".whl"]):
            show(f"warning: {warning}")
    for file in files:
        show(f"{'added' if file in added else 'kept '} {file.name}")
    show(f"install with: pip install --extra-index-url {(folder / 'simple').as_uri()} NAME")


def publish(files: Iterable[Path], folder: Path) -> list[Path]:
    """Returns those that were not there yet. Everything is checked before anything is written."""
    new = [path for path in files if not os.path.lexists(folder / path.name)]
    for path in set(files) - set(new):
        if not filecmp.cmp(path, folder / path.name, shallow=False):
            raise InputError(
                f"{folder / path.name} is already there with other bytes. Give the new one "
                "another version or build tag, or delete the old one if nobody has it yet"
            )
    everything = [*folder.glob("*.whl"), *folder.glob("*.tar.gz"), *new]
    wheels = [path for path in everything if path.suffix == ".whl"]
    entries = [*map(_entry, wheels), *_sdists(set(everything) - set(wheels))]
    sums = _merged_sums(folder, {entry.file_name: entry.sha256 for entry in entries})
    # These grow as variants are added, so they have no line in the checksums.
    listings = _variant_listings(wheels)
    for name, listing in listings.items():
        entries.append(Entry(name.partition("-")[0], name, hashlib.sha256(listing).hexdigest()))
    entries.sort(key=lambda entry: entry.file_name)

    contents = {
        f"{entry.file_name}.metadata": entry.metadata for entry in entries if entry.metadata
    }
    contents |= listings | {_SUMS: sums} | pages(entries)
    old_pages = b"".join(map(Path.read_bytes, folder.glob("simple/*/index.html")))
    indexed = set(re.findall(r"sha256=(\w+)", old_pages.decode(errors="replace")))
    _check_replaceable(folder, contents, indexed)

    # A deleted wheel's, while a page still shows that it is ours.
    for path in filter(Path.is_file, folder.glob("*.whl.metadata")):
        if path.name not in contents and sha256_of(path) in indexed:
            path.unlink()
    # First, so that the index never leads to a file that is missing.
    for path in new:
        copy_whole(path, folder / path.name)
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as file:
            file.write(content)
    return new


def _check_replaceable(folder: Path, contents: Mapping[str, bytes], indexed: set[str]) -> None:
    """A folder has no list of our files. Its pages show by their form, and name the others."""

    def is_ours(path: Path) -> bool:
        if path.is_symlink() or not path.is_file():
            return not os.path.lexists(path)
        if path.suffix == ".html":
            return is_own_page(
                path.parent.name, path.read_bytes(), lambda n: is_ours(path.parent / n / path.name)
            )
        return path.name == _SUMS or sha256_of(path) in indexed or _is_a_listing(path)

    for name, content in contents.items():
        path = folder / name
        in_the_way = [one for one in path.parents if one.is_file()]
        if not ((path.is_file() and path.read_bytes() == content) or is_ours(path)):
            in_the_way.append(path)
        for other in in_the_way:
            raise InputError(
                f"{other}: this command did not write it, and would replace it. "
                "Move it, or choose another folder"
            )


def _is_a_listing(path: Path) -> bool:
    """A run that was killed may have written one, and not the page that names it."""
    with suppress(InputError):
        return Variants.parse(content := path.read_bytes()).dump() == content
    return False


def _publish_symbols(source: Path, target: Path) -> None:
    """A build id names one content, so a file that is there stays."""
    for path in source.glob(".build-id/*/*.debug"):
        if not (copy := target / path.relative_to(source)).exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy_whole(path, copy)


def _entry(path: Path) -> Entry:
    with open_wheel(path) as wheel:
        return Entry(
            project=wheel.identity.name,
            file_name=path.name,
            sha256=sha256_of(path),
            metadata=wheel.files[f"{wheel.dist_info}/METADATA"].read(),
            requires_python="".join(wheel.metadata.values("Requires-Python")[:1]),
        )


def _variant_listings(wheels: Iterable[Path]) -> dict[str, bytes]:
    """The variants.json of each release that has wheel variants."""
    merged: dict[str, Variants] = {}
    for path in sorted(wheels):
        with open_wheel(path) as wheel:
            name, own = f"{wheel.identity.stem}-variants.json", wheel.variants
            if wheel.identity.variant and own:
                with blame(f"{path.name} and the other variants of its release disagree"):
                    merged[name] = merged.get(name, own).merged_with(own)
    return {name: variants.dump() for name, variants in merged.items()}


def _sdists(paths: Iterable[Path]) -> Iterator[Entry]:
    for path in paths:
        with suppress(InvalidSdistFilename):
            yield Entry(parse_sdist_filename(path.name)[0], path.name, sha256_of(path))


def _merged_sums(folder: Path, found: Mapping[str, str]) -> bytes:
    """Keeps every line, but that of a wheel or an sdist which has been deleted."""
    path, sums = folder / _SUMS, dict(found)
    lines = path.read_text("utf-8-sig", "surrogateescape").splitlines() if path.exists() else []
    for line in filter(None, map(str.strip, lines)):
        if not (parts := _SUM.fullmatch(line)):
            raise InputError(
                f"{path}: this command did not write the line {line[:80]!r}, and would lose it. "
                "Move the file, or choose another folder"
            )
        digest, name = parts.groups()
        is_gone = name.endswith((".whl", ".tar.gz")) and not (folder / name).exists()
        if not is_gone and sums.setdefault(name, digest).lower() != digest.lower():
            raise InputError(
                f"{folder / name} has sha256 {sums[name]}, and {_SUMS} states {digest}. "
                "Restore the file, or delete it"
            )
    text = "".join(f"{digest}  {name}\n" for name, digest in sorted(sums.items()))
    return text.encode(errors="surrogateescape")


if __name__ == "__main__":
    main()
