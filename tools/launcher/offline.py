"""Joins conda's Bazel, Debian's modules and this Python into a Bazel that needs no registry."""

import hashlib
import itertools
import os
import shlex
import shutil
import sys
import venv
from collections.abc import Iterator
from pathlib import Path

from launcher.cache import LaunchError, Step, cache_root, provision
from launcher.pins import ASSETS, EMPTY_MODULES, MAJORS
from launcher.workspace import Workspace

# Linux cuts a longer "#!" line short.
_LONGEST_SHEBANG = 127


def command(
    workspace: Workspace, prefix: Path, modules: dict[str, Path]
) -> tuple[list[str], dict[str, str]]:
    """The start of Bazel's command line, and the variables that it needs."""
    # Through a virtual environment, or pyenv's shim, this is still the one real interpreter.
    python = os.path.realpath(sys.executable)
    setup = provision(
        f"setup-{_fingerprint(python)}",
        f"configuring Bazel for {python}",
        lambda step: _configure(step, modules, python),
    )
    # The sandbox helpers find the prefix's libraries from where the package unpacked them.
    share = prefix / "share" / "bazel"
    (install_base,) = (path for path in (share / "install").iterdir() if path.is_dir())
    arguments = [
        str(prefix / "bin" / "bazel-real"),
        f"--output_user_root={share}",
        f"--install_base={install_base}",
        f"--bazelrc={setup / _rc_name(workspace.major, workspace.has_modules)}",
    ]
    return arguments, {"JAVA_HOME": str(prefix / "lib" / "jvm"), "ML_WHEEL_PYTHON": python}


def _fingerprint(python: str) -> str:
    """Changes with anything that the set-up is made from."""
    digest = hashlib.sha256(f"{python} {sys.version} {cache_root()}".encode())
    for path in [Path(__file__), *sorted(ASSETS.rglob("*"))]:
        if path.is_file() and path.suffix != ".pyc":
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def _configure(step: Step, debian_modules: dict[str, Path], python: str) -> None:
    folder = step.folder
    modules = debian_modules | {name: folder / name for name in [*EMPTY_MODULES, "rules_python"]}

    shutil.copytree(debian_modules["rules_python"], modules["rules_python"])
    for name in EMPTY_MODULES:
        _write(modules[name] / "MODULE.bazel", f'module(name = "{name}")\n')
        _write(modules[name] / "BUILD.bazel", "")

    # A bare environment keeps the host's site-packages out of actions and tests.
    venv.create(folder / "venv", symlinks=True)
    interpreter = str(folder / "venv" / "bin" / "python3")
    shebang = f"#!{interpreter}"
    if " " in shebang or len(shebang) > _LONGEST_SHEBANG:
        raise LaunchError(
            f"the cache folder {cache_root()} is too long, or has a space, for a '#!' line. "
            "Set BAZELW_CACHE to another folder."
        )
    for template in (ASSETS / "modules").rglob("*"):
        if template.is_file() and template.suffix != ".pyc":
            text = template.read_text(encoding="utf-8").replace("%INTERPRETER%", interpreter)
            target = folder / template.relative_to(ASSETS / "modules")
            _write(target.with_name(target.name.removesuffix(".tpl")), text)

    # Registered by a module, it gives way to any toolchain that the root module registers.
    with (modules["rules_python"] / "MODULE.bazel").open("a", encoding="utf-8") as module:
        module.write('register_toolchains("//bazelw:toolchain")\n')

    (folder / "registry").mkdir()
    _write(folder / "downloader.cfg", "block *\n")
    for major, has_modules in itertools.product(MAJORS, (True, False)):
        options = [
            *_options(folder, modules, major, has_modules),
            f"--repo_env=ML_WHEEL_PYTHON={python}",
        ]
        lines = "".join(f"common {shlex.quote(option)}\n" for option in options)
        _write(folder / _rc_name(major, has_modules), lines)


def _rc_name(major: int, has_modules: bool) -> str:
    return f"{major}-{'modules' if has_modules else 'workspace'}.bazelrc"


def _options(
    folder: Path, modules: dict[str, Path], major: int, has_modules: bool
) -> Iterator[str]:
    yield f"--registry={(folder / 'registry').as_uri()}"
    downloader = "experimental_downloader_config" if major == 7 else "downloader_config"
    yield f"--{downloader}={folder / 'downloader.cfg'}"
    if major == 8:
        # Debian's rules_cc and rules_python wrap the rules that are built into Bazel.
        yield "--incompatible_autoload_externally="
    if has_modules:
        yield from (f"--override_module={name}={path}" for name, path in modules.items())
        yield from ("--lockfile_mode=off", "--noenable_workspace")
    else:
        yield from (f"--override_repository={name}={path}" for name, path in modules.items())
        yield from ("--noenable_bzlmod", "--enable_workspace")
        yield "--extra_toolchains=@rules_python//bazelw:toolchain"


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
