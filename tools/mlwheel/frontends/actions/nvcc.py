"""Compiles one .cu file with nvcc, which drives the C++ toolchain's compiler."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError

# What nvcc hands to the host has line markers and C casts, and GPU code in assembler directives.
_FOR_GENERATED_CODE = ("-Wno-pedantic", "-Wno-old-style-cast", "-fno-lto")
_UP_TO_17 = ("98", "03", "0x", "11", "1y", "14", "1z", "17")
_HAS_SEED_SINCE = (12, 9)


@dataclass(frozen=True)
class NvccRequest:
    architectures: tuple[tuple[str, str], ...]
    """The code to make, each with the virtual architecture that it is made from."""
    compiler: str
    environment: Mapping[str, str]
    headers: Path
    """Lists those that the action is given."""
    host_options: tuple[str, ...]
    name: str
    """The source's path, in a form that is the same in every configuration."""
    nvcc: Path
    options: tuple[str, ...]
    output: Path
    release: str
    seed: str
    source: Path
    unused: Path


def run(request: NvccRequest) -> None:
    # nvcc records its temporary files' names, which by default hold its process id.
    scratch = request.output.with_suffix(".tmp")
    scratch.mkdir(exist_ok=True)
    try:
        # Debug information names the working folder, as PWD spells it.
        own = {"PWD": "/proc/self/cwd", "TMPDIR": str(scratch)}
        environment = {**os.environ, **request.environment, **own}
        if subprocess.run([*_command(request, scratch)], env=environment, check=False).returncode:
            raise InputError(f"nvcc could not compile {request.name}")
        words = re.findall(r"(?:\\ |[^\s])+", (scratch / "used.d").read_text())
        used = {os.path.realpath(word.replace("\\ ", " ")) for word in words}
    finally:
        shutil.rmtree(scratch)
    # Bazel then ignores changes to these. A generated folder of headers always counts.
    files = (path for path in request.headers.read_text().splitlines() if Path(path).is_file())
    request.unused.write_text("".join(f"{f}\n" for f in files if os.path.realpath(f) not in used))


def _command(request: NvccRequest, scratch: Path) -> Iterator[str | Path]:
    host_options, for_nvcc = _divided(request.host_options)
    host_options += [*_FOR_GENERATED_CODE, f"-fdebug-prefix-map={scratch}=nvcc"]
    host_options += ["-isystem", str(request.nvcc.parent.with_name("include"))]
    # nvcc would split them at commas, and pass them through a shell.
    escaped = (re.sub(r"[\s\\'\"]", r"\\\g<0>", option) for option in host_options)
    (scratch / "host.params").write_text("\n".join(escaped))

    yield from (request.nvcc, "-ccbin", request.compiler, f"-Xcompiler=@{scratch}/host.params")
    if not any(option.startswith(("-std", "--std")) for option in request.options):
        yield f"-std={_standard(request.host_options)}"
    for code, virtual in request.architectures:
        yield f"-gencode=arch={virtual},code={code}"
    # Names in anonymous namespaces come from the source's absolute path, and from a random number.
    for stage in ("-Xcudafe", "-Xcicc"):
        yield from (stage, f"--orig_src_path_name={request.name}")
    if tuple(map(int, request.release.split("."))) >= _HAS_SEED_SINCE:
        yield f"--frandom-seed={re.sub(r'[^A-Za-z0-9]', '_', request.seed)}"
    yield from ("--keep", "--keep-dir", scratch, "-MD", "-MF", scratch / "used.d")
    yield from (*for_nvcc, *request.options)
    yield from ("-c", request.source, "-o", request.output)


def _divided(options: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The host's options, and nvcc's. The host compiles preprocessed code, and must not include."""
    host: list[str] = []
    nvcc: list[str] = []
    remaining = iter(options)
    for option in remaining:
        if option == "-include":
            nvcc += [option, next(remaining, "")]
        elif not option.startswith(("-std=", "--std=", "-pedantic-errors")):
            host.append(option)
    return host, nvcc


def _standard(options: tuple[str, ...]) -> str:
    """The nearest to the last one asked for. CUDA's headers need 17, and nvcc stops at 20."""
    years = [found[1] for o in options if (found := re.fullmatch(r"--?std=\w+\+\+(\w+)", o))]
    return "c++17" if not years or years[-1] in _UP_TO_17 else "c++20"
