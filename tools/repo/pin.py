"""Adds releases to a pin file: downloads their wheels with pip and records each file's sha256."""

from __future__ import annotations

import argparse
import fcntl
import itertools
import json
import os
import re
import tempfile
import zipfile
from pathlib import Path

from repo.host import (
    HostError,
    pin_key,
    pip,
    run_main,
    sdist_options,
    sha256,
    target_options,
    torch_build,
)

_FORMAT = 1
_GLIBC_MINORS = range(5, 40)
_TORCH = re.compile(r"^torch *===? *([\d.]+)(\+[\w.]+)?$", re.IGNORECASE)


def read_pins(path: Path) -> dict[str, dict[str, str]]:
    text = path.read_bytes() if path.exists() else b""
    if not text.strip():
        return {}
    try:
        document = json.loads(text)
        if document["format"] == _FORMAT:
            return {key: dict(files) for key, files in document["pins"].items()}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise HostError(f"{path} is not a pin file: {error!r}") from None
    raise HostError(f"{path} has format {document['format']!r}; this release reads {_FORMAT}")


def add_pins(path: Path, found: dict[str, str], *, one_version_each: bool) -> None:
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        pins = read_pins(path)
        if one_version_each:
            keys = set(map(pin_key, found))
            names = {key.partition("==")[0] for key in keys}
            pins = {k: v for k, v in pins.items() if k in keys or k.partition("==")[0] not in names}
        for name, digest in found.items():
            known = pins.setdefault(pin_key(name), {}).setdefault(name, digest)
            if known.lower() != digest:
                raise HostError(
                    f"{name} has sha256 {digest}, and {path} pins {known}. "
                    "If you trust the new file, delete that line and run again."
                )
        partial = path.with_name(f".{path.name}.partial")
        document = {"format": _FORMAT, "pins": pins}
        partial.write_text(json.dumps(document, indent=2, sort_keys=True) + "\n")
        partial.replace(path)
    finally:
        os.close(folder)


def platform_tags(cpu: str) -> list[str]:
    """Every Linux tag for a CPU, newest first. pip derives none from a manylinux_2_N tag."""
    modern = [f"manylinux_2_{minor}" for minor in reversed(_GLIBC_MINORS)]
    return [f"{prefix}_{cpu}" for prefix in [*modern, "manylinux2014", "linux"]]


def _python_abi(text: str) -> str:
    if not (match := re.fullmatch(r"3\.(\d+t?)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 3.12 or 3.13t")
    return f"cp3{match[1]}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="pin", description=__doc__)
    parser.add_argument("file", type=Path, help="the pin file, which is created if need be")
    parser.add_argument("requirements", nargs="+", metavar="NAME==VERSION")
    parser.add_argument(
        "--python",
        action="append",
        type=_python_abi,
        help="a Python to pin for, such as 3.12 or 3.13t; repeats; default: the host's",
    )
    parser.add_argument(
        "--cpu",
        action="append",
        choices=["x86_64", "aarch64"],
        help="a CPU to pin for; repeats; needs --python; default: the host's",
    )
    parser.add_argument("--with-dependencies", action="store_true", help="for pip.wheelhouse")
    parser.add_argument("--sdist", action="store_true", help="for pip.sdist")
    parser.add_argument("--build", default="", help="the build of torch, such as cpu or cu130")
    parser.add_argument("--index-url", default="", help="default: pip's own configuration")
    args = parser.parse_args()
    if args.cpu and not args.python:
        parser.error("--cpu needs --python")
    if args.sdist and (args.python or args.with_dependencies):
        parser.error("--sdist goes with neither --python nor --with-dependencies")
    if args.build and not any(map(_TORCH.fullmatch, args.requirements)):
        parser.error("--build needs a requirement like torch==2.14.1")
    return args


def download(args: argparse.Namespace, options: list[str]) -> None:
    if not args.build:
        pip(["download", *args.requirements, *options], args.index_url)
        return
    # PyTorch's indexes put the build into the version, and PyPI does not.
    labelled, plain = (
        [_TORCH.sub(rf"torch===\g<1>{label}", text) for text in args.requirements]
        for label in (f"+{args.build}", "")
    )
    try:
        pip(["download", *labelled, *options], args.index_url)
    except HostError:
        pip(["download", *plain, *options], args.index_url)


def describe(file: Path, wanted_build: str) -> str:
    """Its name, and for torch its build, which must be the wanted one."""
    if not (file.name.startswith("torch-") and file.suffix == ".whl"):
        return file.name
    with zipfile.ZipFile(file) as wheel:
        build = torch_build(wheel.read("torch/version.py").decode())
    if wanted_build not in ("", build):
        raise HostError(
            f"the index has no {wanted_build} build: {file.name} is the {build} build. "
            f"Pass --index-url https://download.pytorch.org/whl/{wanted_build}"
        )
    return f"{file.name}, the {build} build"


def main() -> None:
    args = parse_arguments()
    path = Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), args.file)
    read_pins(path)
    if not path.parent.is_dir():
        raise HostError(f"{args.file}: its folder does not exist")
    command = ["--only-binary=:all:"]
    command += [] if args.with_dependencies else ["--no-deps"]
    command += sdist_options(args.requirements) if args.sdist else []
    for python, cpu in itertools.product(args.python or [""], args.cpu or [os.uname().machine]):
        print(f"downloading {' '.join(args.requirements)} for {python or 'this Python'}, {cpu}")
        options = target_options(python, platform_tags(cpu)) if python else []
        with tempfile.TemporaryDirectory() as folder:
            download(args, [*command, "--dest", folder, *options])
            files = sorted(Path(folder).iterdir())
            descriptions = [describe(file, args.build) for file in files]
            found = {file.name: sha256(file) for file in files}
        add_pins(path, found, one_version_each=args.with_dependencies)
        print(*(f"  pinned {text}" for text in descriptions), sep="\n", flush=True)


if __name__ == "__main__":
    run_main(main)
