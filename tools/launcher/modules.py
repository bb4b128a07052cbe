"""Adds to Debian's modules what Bazel needs and Debian lacks."""

import shutil
from pathlib import Path

from launcher.pins import ASSETS, EMPTY_MODULES

# Debian's rules_python wraps rules of these names, which are built into Bazel 7 alone.
_PYTHON_RULES = ("py_binary", "py_library", "py_runtime", "py_runtime_pair", "py_test")


def complete(folder: Path, debian: dict[str, Path], major: int, python: str) -> dict[str, Path]:
    """Writes the additions into the folder, and returns the folder of each module."""
    modules = debian | {name: folder / name for name in [*EMPTY_MODULES, "rules_python"]}
    rules_python = shutil.copytree(debian["rules_python"], modules["rules_python"])
    # Registered by a module, it gives way to any toolchain that the root module registers.
    with (rules_python / "MODULE.bazel").open("a", encoding="utf-8") as module:
        module.write('register_toolchains("//bazelw:toolchain")\n')

    # Bazel refuses an override of a module that nothing needs. Every release needs zlib.
    needs = "".join(f'bazel_dep(name = "{name}")\n' for name in EMPTY_MODULES if name != "zlib")
    for name in EMPTY_MODULES:
        text = f'module(name = "{name}")\n{needs if name == "zlib" else ""}'
        _write(modules[name] / "MODULE.bazel", text)
        _write(modules[name] / "BUILD.bazel", "")

    _overlay(ASSETS / "modules", folder, python)
    if major == 7:
        del modules["rules_shell"]
    else:
        _overlay(ASSETS / "bazel8", folder, python)
        for rule in _PYTHON_RULES:
            text = f'load("//bazelw:rules.bzl", _rule = "{rule}")\n{rule} = _rule\n'
            _write(rules_python / f"python/{rule}.bzl", text)
    return modules


def _overlay(templates: Path, folder: Path, python: str) -> None:
    for template in templates.rglob("*"):
        if template.is_file() and template.suffix != ".pyc":
            text = template.read_text(encoding="utf-8").replace("%INTERPRETER%", python)
            target = folder / template.relative_to(templates)
            _write(target.with_name(target.name.removesuffix(".tpl")), text)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
