"""Imports an extension and runs a stub generator on it: GENERATOR MODULE_FILE OUTPUT_FOLDER.

It runs on the extension's Python, so it imports nothing of mlwheel.
"""

import importlib
import re
import sys
import types
from pathlib import Path

# Only a wheel knows the real package. actions/stubs.py puts that in its place.
PACKAGE = "ml_stubs_package"

_GENERATORS = {"nanobind": "nanobind", "pybind11_builtins": "pybind11"}


def _package_of(folder: Path) -> str:
    """The real one if `deps` has it, since it may import the module, which can load only once."""
    if (folder / "__init__.py").exists():
        searched = {Path(entry).resolve() for entry in sys.path}
        roots = [root for root in folder.parents if root in searched]
        root = next((one for one in roots if not (one / "__init__.py").exists()), roots[-1])
        return ".".join(folder.relative_to(root).parts)
    sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
    sys.modules[PACKAGE].__path__ = [str(folder)]
    return PACKAGE


def _check(module: types.ModuleType, generator: str) -> None:
    """The other generator would succeed, and write nonsense."""
    values = [getattr(value, "__self__", value) for value in vars(module).values()]
    found = {_GENERATORS.get(type(value).__module__) for value in values} - {None}
    if found and generator not in found:
        sys.exit(f'error: {module.__file__} is made with {found.pop()}, not "{generator}"')


def main(generator: str, file: str, output: str) -> None:
    # This file's neighbours must not hide the extension's dependencies.
    del sys.path[0]
    path = Path.cwd().parent / file
    package, stem = _package_of(path.parent), path.name.partition(".")[0]
    name, folder = f"{package}.{stem}", Path(output, *package.split("."))
    try:
        module = importlib.import_module(name)
    except Exception as error:
        sys.exit(
            f"error: `ml_stubs` could not import {file}: {error}. "
            "List the Python libraries that it needs in `deps`"
        )
    _check(module, generator)
    if generator == "nanobind":
        arguments = ["--quiet", "--recursive", "--module", name, "--output-dir", str(folder)]
        importlib.import_module("nanobind.stubgen").main(arguments)
    else:
        importlib.import_module("pybind11_stubgen").main([name, "--output-dir", output])

    mention = re.compile(rf"(?<![\w.]){re.escape(package)}(?=(\.| import ){stem}\b)")
    for stub in folder.rename(Path(output, PACKAGE)).rglob("*.pyi"):
        stub.write_text(mention.sub(PACKAGE, stub.read_text()))


if __name__ == "__main__":
    main(*sys.argv[1:])
