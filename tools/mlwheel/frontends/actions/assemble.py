"""Fills a plan from py_wheel's members and the packed native files, and carries it out."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from mlwheel.base.errors import InputError, blame
from mlwheel.base.globs import matches
from mlwheel.base.progress import Progress
from mlwheel.base.text import as_warnings
from mlwheel.formats.zip import deflate_as_zipfile
from mlwheel.frontends.actions import dist_info
from mlwheel.frontends.actions.bundle import packed_libraries
from mlwheel.frontends.actions.index import Index
from mlwheel.frontends.actions.json_files import load
from mlwheel.frontends.actions.pack import BlobFacts, Packed, is_executable
from mlwheel.frontends.actions.placement import Placement, placed
from mlwheel.frontends.actions.request import MetadataRequest, RelinkRequest
from mlwheel.plan.request import check_only
from mlwheel.plan.wheel_plan import ImportRoots, WheelPlan
from mlwheel.systems import HEAD_SIZE, Relink, System
from mlwheel.wheel import Identity, Packer, Stamp, Wheel, WheelFile, open_wheel
from mlwheel.wheel.files import blocks_of, digest_of
from mlwheel.write.natives import edit_native
from mlwheel.write.steps import carry_out, warnings_of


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
    system: System
    provided: tuple[str, ...] = ()
    rewrite: Stamp = field(default_factory=Stamp)
    variant: dist_info.VariantRequest | None = None
    bundled: Path | None = None
    """The output of the `bundle` action."""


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
        for member, source, packed in packed_libraries(index, request.bundled):
            candidates.append(_Candidate(str(source), packed.opened(member, blobs)))
        plan = _plan(request, index, base, candidates)
        files = request.rewrite.applied_to(plan.files.values(), plan.identity.version, packer)
        plan = replace(plan, files={file.name: file for file in files})
        return as_warnings(warnings_of(plan, carry_out(plan, request.output, Progress())))


def final_name(path: str, identity: Identity) -> str:
    """The rules put data files in .data, because the real folder's name has the version in it."""
    top, slash, rest = path.partition("/")
    return f"{identity.data_folder}/{rest}" if slash and top == ".data" else path


def _plan(
    request: AssembleRequest, index: Index, base: Wheel, candidates: list[_Candidate]
) -> WheelPlan:
    identity, system = request.identity, request.system
    if request.relink.only:
        natives = (c.file for c in candidates if system.is_native(c.file.head(HEAD_SIZE)))
        check_only(request.relink.only, [file.name for file in natives])

    for glob in request.executables:
        if not any(matches(candidate.file.name, [glob]) for candidate in candidates):
            raise InputError(f"`executables` has {glob!r}, which matches no path in the wheel")
    files, edits, final = {}, {}, partial(final_name, identity=identity)
    for name, chosen in _by_name(candidates, index, request).items():
        executable = chosen.file.member.executable or matches(name, request.executables)
        files[final(name)] = chosen.file.moved(final(name), executable)
        if chosen.relink:
            edits[final(name)] = chosen.relink
    shipped, bundle = index.plan.shipped, index.plan.bundle
    members, differing = (tuple(map(final, some)) for some in (shipped.members, shipped.differing))
    shipped = replace(shipped, members=members, differing=differing)
    bundle = replace(bundle, hooks={final(name): paths for name, paths in bundle.hooks.items()})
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
        system=system,
        of_natives=replace(index.plan, shipped=shipped, bundle=bundle),
        stamp=request.stamp,
        siblings=request.siblings,
        generated=generated,
        import_roots=request.other_names,
        compress=request.compress,
    )


def _needed(request: AssembleRequest, index: Index) -> dict[str, set[str]]:
    """Each library that a file needs, with the symbols that may come from it."""
    packed: list[Packed] = [one for one in request.packed if one.member not in index.unused]
    packed += (one for _, _, one in packed_libraries(index, request.bundled))
    needed: dict[str, set[str]] = {}
    for file in (f for one in packed for f in load(BlobFacts, one.facts).natives(request.system)):
        for name in file.linkage.needed:
            needed.setdefault(name, set()).update(file.imports_from(name))
    return needed


def _inspected(source: str, file: WheelFile, request: AssembleRequest, index: Index) -> _Candidate:
    head, is_pure = file.head(HEAD_SIZE), request.identity.platform == "any"
    file = file.moved(file.name, is_executable(file.name, head, request.system))
    # Pure wheels such as pip's have Windows programs as data.
    if not request.system.is_native(head) or (is_pure and file.name.endswith(".exe")):
        return _Candidate(source, file)
    if is_pure:
        raise InputError(
            f"{file.name} is native code, and the wheel is tagged `any`. Analysis could not "
            'tell from its name: set `platform = "target"`, or leave it out with `exclude`'
        )
    return _Candidate(source, file, index.relink(file.name, request.relink.for_member(file.name)))


def _by_name(
    candidates: list[_Candidate], index: Index, request: AssembleRequest
) -> dict[str, _Candidate]:
    """Two candidates may share a name if they end up with the same content."""

    def final_digest(candidate: _Candidate) -> str:
        file = candidate.file
        if not candidate.relink:
            return file.digest
        with file.spooled(request.output.parent) as copy, blame(file.name):
            context = index.plan.context(request.system)
            outcome = edit_native(copy, file.name, candidate.relink, context)
            return digest_of(blocks_of(outcome.applied_to(copy) if outcome else copy))

    named: dict[str, _Candidate] = {}
    for new in candidates:
        name = index.renames.get(new.file.name, new.file.name)
        old = named.setdefault(name, new)
        is_same = (old.file.digest, old.relink) == (new.file.digest, new.relink)
        if not is_same and final_digest(old) != final_digest(new):
            raise InputError(
                f"two files for {name}: {old.source} and {new.source}. "
                "Change `strip_path_prefixes` or `renames`, or leave one out of `deps`"
            )
    return {name: candidate for name, candidate in named.items() if name not in index.unused}
