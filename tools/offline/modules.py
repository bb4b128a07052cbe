"""Adds to Debian's modules what Bazel needs and Debian lacks."""

import shutil
from pathlib import Path

from offline.pins import ASSETS, EMPTY_MODULES

# Debian's rules_python wraps rules of these names, which are built into Bazel 7 alone.
_PYTHON_RULES = ("py_binary", "py_library", "py_runtime", "py_runtime_pair", "py_test")
# Debian's, and ours that takes its place.
_TOOLCHAINS = ('"@bazel_tools//tools/python:autodetecting_toolchain"', '"//bazelw:toolchain"')


def complete(folder: Path, debian: dict[str, Path], major: int, python: str) -> dict[str, Path]:
    """Writes the additions into the folder, and returns the folder of each module."""
    modules = debian | {name: folder / name for name in [*EMPTY_MODULES, "rules_python"]}
    rules_python = shutil.copytree(debian["rules_python"], modules["rules_python"])
    # Registered by a module, it gives way to any toolchain that the root module registers.
    _replace(rules_python / "MODULE.bazel", *_TOOLCHAINS)

    # Bazel refuses an override of a module that nothing needs. Every release needs zlib.
    needed = [name for name in [*EMPTY_MODULES, "rules_proto"] if name != "zlib"]
    needs = "".join(f'bazel_dep(name = "{name}")\n' for name in needed)
    for name in EMPTY_MODULES:
        text = f'module(name = "{name}")\n{needs if name == "zlib" else ""}'
        _write(modules[name] / "MODULE.bazel", text)
        _write(modules[name] / "BUILD.bazel", "")

    _overlay(ASSETS / "modules", folder, python)
    if major == 7:
        del modules["rules_shell"]
    else:
        _overlay(ASSETS / "bazel8", folder, python)
        modules["rules_java"] = folder / "rules_java"
        modules["rules_cc"] = shutil.copytree(debian["rules_cc"], folder / "rules_cc")
        _replace(modules["rules_cc"] / "cc/defs.bzl", "native.cc_proto_library", "None")
        _replace(rules_python / "python/BUILD.bazel", *_TOOLCHAINS)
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


def _replace(path: Path, old: str, new: str) -> None:
    _write(path, path.read_text(encoding="utf-8").replace(old, new))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
