"""Bazel and its JDK from conda-forge."""

import json
import shutil
from pathlib import Path
from typing import Any

from mlwheel.frontends.launcher.cache import LaunchError, Step, provision, say
from mlwheel.frontends.launcher.workspace import Workspace

_CHANNEL = ("--override-channels", "--channel", "conda-forge")
# Only Java rules run these, and a mirror may have a Bazel without them.
_JAVA_TOOLS = ("ijar", "singlejar")


def find_client() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def prefix(client: str, workspace: Workspace) -> Path:
    """An environment with the Bazel that is asked for, or else the newest of its major version."""
    wanted = workspace.version
    title = f"installing Bazel {wanted} from conda-forge"
    folder = provision(f"conda-bazel-{wanted}", title, lambda s: _install(s, client, workspace))
    (record,) = folder.glob("env/conda-meta/bazel-[0-9]*.json")
    version = record.name.split("-")[1]
    if wanted not in (version, f"{workspace.major}.x"):
        say(f"warning: conda-forge has no Bazel {wanted}, so this is {version}")
    return folder / "env"


def command(environment: Path) -> tuple[list[str], dict[str, str]]:
    """The start of the command line of a `prefix`'s Bazel, and the variables that it needs."""
    # The sandbox helpers find the prefix's libraries from where the package unpacked them.
    share = environment / "share" / "bazel"
    (install_base,) = (path for path in (share / "install").iterdir() if path.is_dir())
    program = str(environment / "bin" / "bazel-real")
    arguments = [program, f"--output_user_root={share}", f"--install_base={install_base}"]
    return arguments, {"JAVA_HOME": str(environment / "lib" / "jvm")}


def _install(step: Step, client: str, workspace: Workspace) -> None:
    # A private package cache, so that an interrupted unpacking cannot outlive this folder.
    packages = step.folder / "pkgs"
    variables = {"CONDA_PKGS_DIRS": str(packages), "CONDA_ALWAYS_SOFTLINK": "false"}
    found = step.folder / "search.json"
    search = [client, "search", "--json", *_CHANNEL, f"bazel={workspace.major}"]
    step.run(search, env=variables, output=found)
    listing = json.loads(found.read_bytes())

    def preference(build: dict[str, Any]) -> tuple[bool, list[int], int]:
        numbers = [int(part) for part in build["version"].split(".") if part.isdigit()]
        return build["version"] == workspace.version, numbers, build["build_number"]

    # The first form is conda's, and the second mamba's.
    builds = listing.get("bazel") or listing.get("result", {}).get("pkgs")
    if not builds:
        raise LaunchError(f"conda-forge has no Bazel {workspace.major}. Set BAZEL to a binary.")
    build = max(builds, key=preference)
    needs = [need for need in build["depends"] if not need.startswith(("__", *_JAVA_TOOLS))]
    target = ("--yes", "--prefix", str(step.folder / "env"))
    step.run([client, "create", *target, *_CHANNEL, *needs], env=variables)
    step.run([client, "install", *target, build["url"]], env=variables)
    shutil.rmtree(packages, ignore_errors=True)
