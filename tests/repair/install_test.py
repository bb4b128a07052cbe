"""Each way to install the command gives one that works, with no Bazel."""

import pytest

from tests.support import bazel, binaries, runfiles, wheels
from tests.support.process import run

DEPENDENCIES = runfiles.files("test_wheels") + runfiles.files("tool_wheels")
LINKS = sorted({f"--find-links={path.parent}" for path in DEPENDENCIES})


def from_a_folder(checkout):
    return checkout


def from_a_wheel(checkout):
    wheels.tool(
        "pip", "wheel", "--no-index", "--no-deps", *LINKS, checkout, "-w", checkout / "dist"
    )
    (wheel,) = (checkout / "dist").iterdir()
    return wheel


def from_a_git_url(checkout):
    return f"git+{bazel.commit(checkout).as_uri()}"


@pytest.mark.parametrize("source", [from_a_folder, from_a_wheel, from_a_git_url])
def test_the_installed_command_retags_repairs_and_diffs(tmp_path, source):
    checkout = bazel.copy_checkout(tmp_path / "checkout")
    environment = wheels.Environment(tmp_path / "venv").install(*LINKS, source(checkout))
    assert not list(environment.site_packages.glob("launcher"))
    source = '#include <dlfcn.h>\nvoid f(void) { dlopen("x", 1); }'
    files = {"liba.so": binaries.library(tmp_path / "liba.so", source)}
    wheel = wheels.make_wheel(tmp_path, "demo", "1", files, tag="py3-none-linux_x86_64")

    def mlwheel(*arguments):
        return run(environment.folder / "bin/mlwheel", *arguments, env={}).stdout

    mlwheel("retag", wheel, "-o", tmp_path / "a", "--build-tag=1")
    mlwheel("repair", *tmp_path.glob("a/*"), "-o", tmp_path / "b", "--layout=torch")
    difference = mlwheel("diff", wheel, *tmp_path.glob("b/*"))
    assert "+ Build: 1" in difference
    assert "+ RUNPATH $ORIGIN/torch/lib" in difference
