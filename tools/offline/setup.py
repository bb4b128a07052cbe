"""Joins conda's Bazel, Debian's modules and this Python into a Bazel that needs no registry."""

import hashlib
import os
import shlex
import sys
import venv
from collections.abc import Iterator
from pathlib import Path

from mlwheel.frontends.launcher import conda
from mlwheel.frontends.launcher.cache import LaunchError, cache_root, provision, say
from mlwheel.frontends.launcher.workspace import Workspace
from offline.modules import complete
from offline.pins import ASSETS, FIRST_TOO_NEW, TOO_OLD_MODULES

# Linux cuts a longer "#!" line short.
_LONGEST_SHEBANG = 127


def command(
    workspace: Workspace, prefix: Path, modules: dict[str, Path]
) -> tuple[list[str], dict[str, str]]:
    """The start of Bazel's command line, and the variables that it needs."""
    # Through a virtual environment, or pyenv's shim, this is still the one real interpreter.
    python = os.path.realpath(sys.executable)
    setup = provision(
        f"setup-{_fingerprint(workspace, python)}",
        f"configuring Bazel for {python}",
        lambda step: _configure(step.folder, workspace, modules, python),
    )
    if workspace.major >= FIRST_TOO_NEW:
        say(
            f"Debian has no {', '.join(TOO_OLD_MODULES)} for Bazel {workspace.major}: "
            "supply them with --override_module or --registry"
        )
    arguments, variables = conda.command(prefix)
    return [*arguments, f"--bazelrc={setup / 'bazelrc'}"], variables | {"ML_WHEEL_PYTHON": python}


def _fingerprint(workspace: Workspace, python: str) -> str:
    """Changes with anything that the set-up is made from."""
    facts = (workspace.major, workspace.has_modules, python, sys.version, cache_root())
    digest = hashlib.sha256(repr(facts).encode())
    for path in sorted([*Path(__file__).parent.glob("*.py"), *ASSETS.rglob("*")]):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def _configure(folder: Path, workspace: Workspace, debian: dict[str, Path], python: str) -> None:
    # A bare environment keeps the host's site-packages out of actions and tests.
    venv.create(folder / "venv", symlinks=True)
    interpreter = str(folder / "venv" / "bin" / "python3")
    if " " in interpreter or len(f"#!{interpreter}") > _LONGEST_SHEBANG:
        raise LaunchError(
            f"the cache folder {cache_root()} is too long, or has a space, for a '#!' line. "
            "Set BAZELW_CACHE to another folder."
        )
    modules = complete(folder, debian, workspace.major, interpreter)
    (folder / "registry").mkdir()
    (folder / "downloader.cfg").write_text("block *\n")
    options = [*_options(folder, workspace, modules), f"--repo_env=ML_WHEEL_PYTHON={python}"]
    options.append(f"--repo_env=BAZELW_BARE_PYTHON={interpreter}")
    lines = "".join(f"common {shlex.quote(option)}\n" for option in options)
    (folder / "bazelrc").write_text(lines, encoding="utf-8")


def _options(folder: Path, workspace: Workspace, modules: dict[str, Path]) -> Iterator[str]:
    yield f"--registry={(folder / 'registry').as_uri()}"
    downloader = "experimental_downloader_config" if workspace.major == 7 else "downloader_config"
    yield f"--{downloader}={folder / 'downloader.cfg'}"
    if workspace.major > 7:
        # It would load rules from modules that are empty or too old here.
        yield "--incompatible_autoload_externally="
    if workspace.major >= FIRST_TOO_NEW:
        modules = {name: path for name, path in modules.items() if name not in TOO_OLD_MODULES}
    if workspace.has_modules:
        yield from (f"--override_module={name}={path}" for name, path in modules.items())
        yield from ("--lockfile_mode=off", "--noenable_workspace")
    else:
        modules = modules | {"com_google_protobuf": modules["protobuf"]}
        yield from (f"--override_repository={name}={path}" for name, path in modules.items())
        yield from ("--noenable_bzlmod", "--enable_workspace")
        yield "--extra_toolchains=@rules_python//bazelw:toolchain"
