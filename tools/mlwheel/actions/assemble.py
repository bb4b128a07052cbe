"""Joins py_wheel's members and the packed native files into the finished wheel."""

import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from mlwheel import elf
from mlwheel.actions.bridges import bridges
from mlwheel.actions.dist_info import dist_info
from mlwheel.actions.pack import is_executable, read_packed
from mlwheel.actions.request import Request, parse_stamp, read_index, relink_for
from mlwheel.archive import Deflater
from mlwheel.errors import InputError, blame
from mlwheel.globs import matches
from mlwheel.native.relink import Neighbours, check_only, relinked
from mlwheel.progress import Progress
from mlwheel.wheel import Identity, Packer, Wheel, WheelFile, open_wheel, write_wheel
from mlwheel.wheel.files import blocks_of

# The rules put data files here, because the real folder's name has the version in it.
_DATA = ".data/"


def run(request: Request) -> None:
    output = Path(request["output"])
    identity = Identity(**request["identity"])
    index = read_index(request["index"])
    with ExitStack() as stack:
        base = stack.enter_context(open_wheel(Path(request["base"])))
        deflater = stack.enter_context(closing(Deflater()))
        spool = stack.enter_context(tempfile.TemporaryFile(dir=output.parent))
        packer = Packer(spool, deflater if request["compress"] else None)

        files = [
            (source, _finished(file, request, index.neighbours, packer))
            for source, file in _placed(base, request)
        ]
        for packed in request["packed"]:
            blob = stack.enter_context(Path(packed["blob"]).open("rb"))
            files.append((packed["source"], read_packed(packed["member"], blob, packed["facts"])))

        if only := request["relink"]["only"]:
            check_only(only, [f.name for _, f in files if elf.is_loadable(f.head(elf.HEAD_SIZE))])

        members = [
            file.moved(
                final_name(name, identity),
                file.member.executable or matches(name, request["executables"]),
            )
            for name, file in _by_name(files, index.renames).items()
            if name not in index.unused
        ]
        members = parse_stamp(request["stamp"]).applied_to(members, identity.version, packer)
        members += dist_info(identity, base, request, packer)
        members += bridges(identity, members, request["other_names"], packer)
        write_wheel(output, identity, members, packer, Progress())


def final_name(member: str, identity: Identity) -> str:
    return (
        f"{identity.data_folder}/{member.removeprefix(_DATA)}"
        if member.startswith(_DATA)
        else member
    )


def _placed(base: Wheel, request: Request) -> Iterator[tuple[str, WheelFile]]:
    """Moves py_wheel's members from their paths in the repository to their paths in the wheel."""
    destinations: dict[str, list[str]] = request["destinations"]
    for source, file in base.files.items():
        if source.startswith(f"{base.dist_info}/"):
            continue
        if source in destinations:
            yield from ((source, file.moved(name)) for name in destinations[source])
            continue
        # Analysis cannot see into a folder, so its files are placed and filtered here.
        folder = source
        while folder and folder not in destinations:
            folder = posixpath.dirname(folder)
        for parent in destinations[folder]:
            name = posixpath.join(parent, source[len(folder) + 1 :])
            if matches(name, request["include"]) and not matches(name, request["exclude"]):
                yield source, file.moved(name)


def _finished(
    file: WheelFile, request: Request, neighbours: Neighbours, packer: Packer
) -> WheelFile:
    head = file.head(elf.HEAD_SIZE)
    executable = is_executable(file.name, head)
    if elf.is_loadable(head):
        if request["identity"]["platform"] == "any":
            raise InputError(
                f"{file.name} is native code, and the wheel is tagged `any`. Analysis could not "
                'tell from its name: set `platform = "target"`, or leave it out with `exclude`'
            )
        with file.spooled(Path(request["output"]).parent) as copy:
            relink = relink_for(file.name, request["relink"])
            with blame(file.name):
                if edited := relinked(elf.Image(copy), file.name, relink, neighbours):
                    return packer.pack(file.name, blocks_of(edited), executable=True)
    if file.member.deflated and not request["compress"]:
        return packer.pack(file.name, file.content(), executable=executable)
    return file.moved(file.name, executable)


def _by_name(files: list[tuple[str, WheelFile]], renames: dict[str, str]) -> dict[str, WheelFile]:
    named: dict[str, tuple[str, WheelFile]] = {}
    for source, file in files:
        name = renames.get(file.name, file.name)
        other_source, other = named.setdefault(name, (source, file))
        if other.digest != file.digest:
            raise InputError(
                f"two files for {name}: {other_source} and {source}. "
                "Change `strip_path_prefixes`, or leave one out of `deps`"
            )
    return {name: file for name, (_, file) in named.items()}
