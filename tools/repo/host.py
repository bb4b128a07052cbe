"""What the programs share: their error type, their exit convention and the way they call pip."""

from __future__ import annotations

import ast
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")


class HostError(Exception):
    """Something that the user must fix."""


def run_main(main: Callable[[], None]) -> None:
    try:
        main()
    except (HostError, OSError) as error:
        sys.exit(str(error))


def pip(arguments: Sequence[str | Path], index_url: str = "") -> None:
    """Runs pip with the user's own configuration, credentials and proxies."""
    # `bazel run` starts us in a toolchain's interpreter, which need not have pip.
    python = os.environ.get("ML_WHEEL_PYTHON") or "python3"
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    if index_url:
        # In the environment, a password stays out of the process list.
        environment["PIP_INDEX_URL"] = index_url
    # The build backend brings a pip for a Python that has none.
    program = [own] if (own := os.environ.get("ML_WHEEL_PIP")) else ["-m", "pip"]
    result = subprocess.run(
        [python, *program, "--disable-pip-version-check", "--no-input", "--quiet", *arguments],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if result.returncode:
        output = without_credentials(result.stdout)
        raise HostError(f"`{python} -m pip {arguments[0]}` failed:\n{output}")


def without_credentials(output: str) -> str:
    return _CREDENTIALS.sub("****@", output.strip())


def target_options(python: str, platforms: Sequence[str]) -> list[str]:
    """pip's options for wheels that suit a Python ABI such as cp313t on any of some platforms."""
    return [
        *("--implementation=cp", f"--python-version={python[2:].rstrip('t')}", f"--abi={python}"),
        *(f"--platform={platform}" for platform in platforms),
    ]


def sdist_options(requirements: Sequence[str]) -> list[str]:
    """pip runs an sdist's build back-end to read its metadata. That may still come as wheels."""
    return [f"--no-binary={re.split(r'[^A-Za-z0-9._-]', text)[0]}" for text in requirements]


def read_toml(path: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        from pip._vendor import tomli as tomllib
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise HostError(f"{path} is not valid TOML: {error}") from None


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def pin_key(file_name: str) -> str:
    """`torch==2.13.0` for torch-2.13.0+cpu-...whl: every build of a release shares one pin."""
    if file_name.endswith(".tar.gz"):
        name, _, version = file_name[: -len(".tar.gz")].rpartition("-")
    else:
        name, version = file_name.split("-")[:2]
    return f"{re.sub(r'[-_.]+', '-', name).lower()}=={version.partition('+')[0]}"


def string_constants(source: str | bytes, file_name: str) -> dict[str, str]:
    """The names that a Python file's own statements last set to a plain string."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError) as error:
        raise HostError(f"{file_name} is not Python that {sys.executable} reads: {error}") from None
    values: dict[str, object] = {}
    for one in statements:
        if isinstance(one, (ast.Assign, ast.AnnAssign, ast.AugAssign)) and one.value:
            is_plain = isinstance(one.value, ast.Constant) and not isinstance(one, ast.AugAssign)
            for target in one.targets if isinstance(one, ast.Assign) else [one.target]:
                values[getattr(target, "id", "")] = is_plain and ast.literal_eval(one.value)
    return {name: value for name, value in values.items() if isinstance(value, str) and value}


def torch_build(version_file: str) -> str:
    """cpu, cu130, rocm7.2 or xpu, from the text of torch/version.py. A file name need not say."""
    fields = string_constants(version_file, "torch/version.py")
    label = fields.get("__version__", "").partition("+")[2]
    if "cuda" in fields:
        return "cu" + "".join(fields["cuda"].split(".")[:2])
    if "hip" in fields:
        return label if label.startswith("rocm") else "rocm"
    return "xpu" if label.startswith("xpu") else "cpu"
