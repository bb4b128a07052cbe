"""Imports an extension and runs a stub generator on it: GENERATOR MODULE_FILE OUTPUT_FOLDER.

It runs on the extension's Python, so it imports nothing of mlwheel.
"""

import importlib
import sys
import types
from pathlib import Path

# Only a wheel knows the real package. actions/stubs.py puts that in its place.
PACKAGE = "ml_stubs_package"


def _import(file: Path) -> str:
    name = f"{PACKAGE}.{file.name.partition('.')[0]}"
    sys.modules[PACKAGE] = package = types.ModuleType(PACKAGE)
    package.__path__ = [str(file.parent.absolute())]
    try:
        importlib.import_module(name)
    except Exception as error:
        sys.exit(
            f"error: `ml_stubs` could not import {file}: {error}. "
            "List the Python libraries that it needs in `deps`"
        )
    return name


def main(generator: str, module: str, output: str) -> None:
    # This file's neighbours must not hide the extension's dependencies.
    del sys.path[0]
    name = _import(Path(module))
    if generator == "nanobind":
        arguments = ["--quiet", "--recursive", "--module", name, "-O", f"{output}/{PACKAGE}"]
        importlib.import_module("nanobind.stubgen").main(arguments)
    else:
        importlib.import_module("pybind11_stubgen").main([name, "--output-dir", output])


if __name__ == "__main__":
    main(*sys.argv[1:])
