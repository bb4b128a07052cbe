"""Bazel and its JDK from conda-forge."""

import shutil
from pathlib import Path

from launcher.cache import Step, provision
from launcher.pins import BAZEL_VERSION


def find_client() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def prefix(client: str) -> Path:
    def create(step: Step) -> None:
        # A private package cache, so that an interrupted unpacking cannot outlive this folder.
        packages = step.folder / "pkgs"
        step.run(
            [
                *(client, "create", "--yes", "--prefix", step.folder / "env"),
                *("--override-channels", "--channel", "conda-forge", f"bazel=={BAZEL_VERSION}"),
            ],
            env={"CONDA_PKGS_DIRS": str(packages), "CONDA_ALWAYS_SOFTLINK": "false"},
        )
        shutil.rmtree(packages, ignore_errors=True)

    title = f"installing Bazel {BAZEL_VERSION} from conda-forge"
    return provision(f"conda-bazel-{BAZEL_VERSION}", title, create) / "env"
