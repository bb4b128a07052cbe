"""Fills a plan from py_wheel's members and the packed native files, and carries it out."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from mlwheel.base.errors import InputError, blame
from mlwheel.base.globs import matches
from mlwheel.base.progress import Progress
from mlwheel.base.text import as_warnings
from mlwheel.formats import elf
from mlwheel.formats.zip import deflate_as_zipfile
from mlwheel.frontends.actions import dist_info
from mlwheel.frontends.actions.bundle import packed_libraries
from mlwheel.frontends.actions.index import Index
from mlwheel.frontends.actions.json_files import load
from mlwheel.frontends.actions.pack import BlobFacts, Packed, is_executable, is_loadable
from mlwheel.frontends.actions.placement import Placement, placed
from mlwheel.frontends.actions.request import MetadataRequest, RelinkRequest
from mlwheel.native.relink import Relink, check_only
from mlwheel.native.systems import System, system_of
from mlwheel.rewrite import Repair
from mlwheel.rewrite.other_systems import settle
from mlwheel.wheel import Identity, Packer, Stamp, Wheel, WheelFile, open_wheel
from mlwheel.wheel.files import blocks_of, digest_of
from mlwheel.write import ImportRoots, WheelPlan, carry_out, edit_native, is_native


@dataclass(frozen=True)
class PackedMember(Packed):
    member: str
    source: str


@dataclass(frozen=True)
class AssembleRequest(Placement):
    base: Path
    compress: bool
    executables: tuple[str, ...]
    identity: Identity
    index: Path
    metadata: MetadataRequest
    other_names: ImportRoots
    output: Path
    packed: tuple[PackedMember, ...]
    relink: RelinkRequest
    siblings: tuple[str, ...]
    stamp: Stamp
    provided: tuple[str, ...] = ()
    variant: dist_info.VariantRequest | None = None
    bundled: Path | None = None
    """The output of the `bundle` action."""
    system: System | None = None
    """The target's, or None for Linux."""


@dataclass(frozen=True)
class _Candidate:
    source: str
    file: WheelFile
    relink: Relink | None = None
    """For a native file that analysis could not tell, and that no pack action has edited."""


def run(request: AssembleRequest) -> str:
    with (
        open_wheel(request.base) as base,
        tempfile.TemporaryFile(dir=request.output.parent) as spool,
        ExitStack() as blobs,
    ):
        # As py_wheel does, so that a wheel has the same bytes in a matrix as when built alone.
        packer = Packer(spool, deflate_as_zipfile if request.compress else None)
        index = load(Index, request.index)
        candidates = [_inspected(*found, request, index) for found in placed(base, request, packer)]
        candidates += (_Candidate(p.source, p.opened(p.member, blobs)) for p in request.packed)
        for library, packed in packed_libraries(index, request.bundled):
            candidates.append(_Candidate(str(library.source), packed.opened(library.member, blobs)))
        plan, warnings = _plan(request, index, base, candidates), ""
        if request.system and request.system is system_of(request.identity.platform):
            plan, warnings = _settled(request.system, request, base, plan)
        carry_out(plan, request.output, Progress())
    return warnings


def final_name(path: str, identity: Identity) -> str:
    """The rules put data files in .data, because the real folder's name has the version in it."""
    top, slash, rest = path.partition("/")
    return f"{identity.data_folder}/{rest}" if slash and top == ".data" else path


def _plan(
    request: AssembleRequest, index: Index, base: Wheel, candidates: list[_Candidate]
) -> WheelPlan:
    identity = request.identity
    if request.relink.only and not request.system:
        check_only(request.relink.only, [c.file.name for c in candidates if is_native(c.file)])

    for glob in request.executables:
        if not any(matches(candidate.file.name, [glob]) for candidate in candidates):
            raise InputError(f"`executables` has {glob!r}, which matches no path in the wheel")
    files, edits = {}, {}
    for name, chosen in _by_name(candidates, index, request.output.parent).items():
        final = final_name(name, identity)
        executable = chosen.file.member.executable or matches(name, request.executables)
        files[final] = chosen.file.moved(final, executable)
        if chosen.relink:
            edits[final] = chosen.relink
    libraries = {
        name: [final_name(folder, identity) for folder in folders]
        for name, folders in index.neighbours.libraries.items()
    }
    metadata, generated = dist_info.contents(identity, base, request.metadata, request.variant)
    if request.relink.linked.versions:
        metadata = request.relink.linked.required_by(
            metadata, _needed(request, index), request.provided
        )
    return WheelPlan(
        identity=identity,
        metadata=metadata,
        wheel_info=dist_info.wheel_info(identity),
        files=files,
        edits=edits,
        neighbours=replace(index.neighbours, libraries=libraries),
        stamp=request.stamp,
        siblings=request.siblings,
        generated=generated,
        bundled=index.bundle.components,
        import_roots=request.other_names,
        compress=request.compress,
    )


def _settled(
    system: System, request: AssembleRequest, base: Wheel, plan: WheelPlan
) -> tuple[WheelPlan, str]:
    """With the edits that `mlwheel repair` would make, and its warnings."""
    repair = Repair(request.relink.edits, request.relink.only, may_match_nothing=True)
    wheel = replace(base, path=request.output, files=dict(plan.files), metadata=plan.metadata)
    bundle, _ = settle(system, wheel, plan.identity, repair, None, Progress())
    edits = {name: Relink(edit) for name, edit in bundle.edits.items()}
    warnings = as_warnings(bundle.warnings)
    return replace(plan, edits=edits, replaced=bundle.texts, system=system), warnings


def _needed(request: AssembleRequest, index: Index) -> dict[str, set[str]]:
    """Each library that a file needs, with the symbols that may come from it."""
    packed: list[Packed] = [one for one in request.packed if one.member not in index.unused]
    packed += (one for _, one in packed_libraries(index, request.bundled))
    needed: dict[str, set[str]] = {}
    for native in filter(None, (load(BlobFacts, one.facts).elf for one in packed)):
        for name in native.facts.linkage.needed:
            needed.setdefault(name, set()).update(native.facts.imports_from(name))
    return needed


def _inspected(source: str, file: WheelFile, request: AssembleRequest, index: Index) -> _Candidate:
    head = file.head(elf.HEAD_SIZE)
    file = file.moved(file.name, is_executable(file.name, head, request.system))
    # Pure wheels such as pip's have Windows programs as data.
    if not is_loadable(head, None if file.name.endswith(".exe") else request.system):
        return _Candidate(source, file)
    if request.identity.platform == "any":
        raise InputError(
            f"{file.name} is native code, and the wheel is tagged `any`. Analysis could not "
            'tell from its name: set `platform = "target"`, or leave it out with `exclude`'
        )
    if request.system:
        return _Candidate(source, file)
    return _Candidate(source, file, index.relink(file.name, request.relink.for_member(file.name)))


def _by_name(candidates: list[_Candidate], index: Index, scratch: Path) -> dict[str, _Candidate]:
    """Two candidates may share a name if they end up with the same content."""

    def final_digest(candidate: _Candidate) -> str:
        file = candidate.file
        if not candidate.relink:
            return file.digest
        with file.spooled(scratch) as copy, blame(file.name):
            image = edit_native(elf.Image(copy), file.name, candidate.relink, index.neighbours)
            return digest_of(blocks_of(image.stream))

    named: dict[str, _Candidate] = {}
    for new in candidates:
        name = index.renames.get(new.file.name, new.file.name)
        old = named.setdefault(name, new)
        is_same = (old.file.digest, old.relink) == (new.file.digest, new.relink)
        if not is_same and final_digest(old) != final_digest(new):
            raise InputError(
                f"two files for {name}: {old.source} and {new.source}. "
                "Change `strip_path_prefixes`, or leave one out of `deps`"
            )
    return {name: candidate for name, candidate in named.items() if name not in index.unused}
