"""Compiles a source with GPU code, or a generated folder of them, with any vendor's compiler."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.frontends.actions.gpu_reuse import Compilation, Record, identity
from mlwheel.frontends.actions.json_files import load, save


@dataclass(frozen=True)
class Tools:
    """From `tools_request` in rules/private/gpu/compile.bzl."""

    architectures: tuple[str, ...]
    environment: Mapping[str, str]
    executable: Path
    host_compiler: str
    host_options: tuple[str, ...]
    options: tuple[str, ...]
    release: str
    threads: int

    def call(self, command: Iterable[str | Path], scratch: Path, *, may_fail: bool = False) -> bool:
        """Whether it succeeded. With `may_fail`, a failure prints nothing."""
        # Debug information names the working folder, as PWD spells it.
        own = {"PWD": "/proc/self/cwd", "TMPDIR": str(scratch)}
        result = subprocess.run(
            [*command],
            env={**os.environ, **self.environment, **own},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        if not (may_fail and result.returncode):
            sys.stderr.buffer.write(result.stdout)
        return not result.returncode


@dataclass(frozen=True)
class SourceRequest:
    attempts: tuple[Path, ...]
    """The outputs of other configurations' attempts at the same source."""
    bin_dir: str
    headers: Path
    """Lists the files that it may include."""
    is_attempt: bool
    """If so, `output` is a folder, with an object and a record for each file that compiles."""
    name: str
    """The source's path, in a form that is the same in every configuration."""
    other_inputs: tuple[str, ...]
    output: Path
    owner: str
    parts: Path | None
    """A folder for the objects that `output` is joined from."""
    source: Path
    suffixes: tuple[str, ...]
    tools: Tools
    unused: Path


@dataclass(frozen=True)
class Job:
    """One file. The compiler is to list what it reads in `dependencies`, as for make."""

    dependencies: Path
    name: str
    output: Path
    scratch: Path
    seed: str
    source: Path
    tools: Tools


Command = Callable[[Job], Iterable[str | Path]]


@contextmanager
def scratch_beside(output: Path) -> Iterator[Path]:
    """Compilers record their temporary files' names, so the folder's must not be random."""
    folder = output.with_suffix(".tmp")
    folder.mkdir(exist_ok=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def files_with(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    return sorted(
        path for path in folder.rglob("*") if path.suffix[1:] in suffixes and path.is_file()
    )


def compile_source(request: SourceRequest, command: Command) -> None:
    tools, top = request.tools, request.source
    sources = files_with(top, request.suffixes) if top.is_dir() else [top]
    headers = {path: identity(path) for path in request.headers.read_text().splitlines()}
    declared = {one: path for path, one in headers.items()} | {identity(p): str(p) for p in sources}
    with scratch_beside(request.output) as scratch, ThreadPoolExecutor(tools.threads) as pool:
        # A folder's files take the cores that one file's architectures would.
        each = replace(tools, threads=max(tools.threads // max(len(sources), 1), 1))
        jobs = [_job(request, each, path, scratch / str(n)) for n, path in enumerate(sources)]
        results = list(pool.map(lambda job: _object_of(request, job, command, declared), jobs))
        if not request.is_attempt:
            _combine(request, [job.output for job in jobs], scratch)

    # Bazel then ignores changes to these. What made an attempt fail is not known.
    read = {identity(path) for used in results for path in used or ()}
    unused = [] if None in results else [path for path, one in headers.items() if one not in read]
    request.unused.write_text("".join(f"{path}\n" for path in unused))


def _job(request: SourceRequest, tools: Tools, source: Path, scratch: Path) -> Job:
    scratch.mkdir()
    name = Path(request.name, source.relative_to(request.source)).as_posix()
    seed = hashlib.sha256(f"{request.owner} {name}".encode()).hexdigest()[:16]
    return Job(scratch / "used.d", name, scratch / "object.o", scratch, seed, source, tools)


def _object_of(
    request: SourceRequest, job: Job, command: Command, declared: Mapping[tuple[int, int], str]
) -> list[str] | None:
    """Makes it. Returns the files that went into it, or None for an attempt that failed."""
    tools, stem = job.tools, job.source.relative_to(request.source.parent)
    words = [str(tools.executable), tools.host_compiler, *tools.architectures]
    words += [*tools.options, *tools.host_options, *map("=".join, tools.environment.items())]
    compilation = Compilation(words, request.bin_dir, declared)
    record: Record | None
    for attempt in (folder for folder in request.attempts if (folder / f"{stem}.json").exists()):
        record = load(Record, attempt / f"{stem}.json")
        if (used := compilation.would_repeat(record)) is not None:
            shutil.copyfile(attempt / f"{stem}.o", job.output)
            break
    else:
        if not tools.call(command(job), job.scratch, may_fail=request.is_attempt):
            if request.is_attempt:
                # The configuration may have no use for this file. If it has, it compiles it again.
                return None
            raise InputError(f"{tools.executable.name} could not compile {job.name}")
        listed = [*_prerequisites(job.dependencies), *filter(os.path.isfile, request.other_inputs)]
        used = [declared.get(identity(p), p) for p in listed if job.scratch not in Path(p).parents]
        record = compilation.record(used) if request.is_attempt else None
    if request.is_attempt:
        (request.output / stem).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(job.output, request.output / f"{stem}.o")
        save(record, request.output / f"{stem}.json")
    return used


def _prerequisites(rules: Path) -> list[str]:
    words = re.findall(r"(?:\\ |\S)+", rules.read_text(errors="surrogateescape"))
    return [*filter(os.path.isfile, dict.fromkeys(word.replace("\\ ", " ") for word in words))]


def _combine(request: SourceRequest, objects: Sequence[Path], scratch: Path) -> None:
    """Bazel must know an action's outputs before it knows what a folder holds."""
    for number, path in enumerate(objects if request.parts else ()):
        shutil.copyfile(path, f"{request.parts}/{number}.o")
    if len(objects) == 1:
        shutil.move(objects[0], request.output)
        return
    tools = request.tools
    inputs = ["-r", "-nostdlib", *objects] if objects else ["-c", "-xc++", os.devnull]
    command = [tools.host_compiler, *tools.host_options, *inputs, "-o", request.output]
    if not tools.call(command, scratch):
        raise InputError(f"the objects of {request.name} could not be joined")
