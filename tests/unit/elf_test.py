"""The ELF editor, judged by readelf and the loader."""

import sys

import pytest

from mlwheel.elf import Edit, Image, apply_edit
from mlwheel.errors import InputError
from tests.support import binaries
from tests.support.process import run

LONG = "/" + "long" * 100


def edit(path, **changes):
    with path.open("rb") as file:
        content = apply_edit(Image(file), Edit(**changes)).read()
    path.write_bytes(content)
    assert not run("readelf", "--all", "--wide", path).stderr


def call(path, function="twice"):
    code = f"import ctypes; print(ctypes.CDLL({str(path)!r}).{function}())"
    return int(run(sys.executable, "-c", code, env={}).stdout)


@pytest.fixture(params=["bfd", "gold"])
def user(request, tmp_path):
    """A library that needs lib/libanswer.so, whose symbols are versioned."""
    (tmp_path / "map").write_text("ANSWER_1 { global: *; };")
    answer = binaries.library(
        tmp_path / "lib/libanswer.so",
        "int answer(void) { return 42; }",
        f"-Wl,--version-script={tmp_path}/map",
    )
    source = "int answer(void); int twice(void) { return 2 * answer(); }"
    flags = [answer, f"-fuse-ld={request.param}", "-Wl,-rpath,/build/_solib_k8/dead/beef", "-lm"]
    return binaries.library(tmp_path / "libuser.so", source, *flags)


def test_a_shorter_path_is_written_in_place_and_leaves_no_trace(user):
    size = user.stat().st_size
    edit(user, runpath=("$ORIGIN/lib",))
    assert user.stat().st_size == size
    assert not binaries.build_paths(user)
    assert call(user) == 84


def test_a_grown_file_loads_and_survives_strip(user):
    edit(user, runpath=(LONG, "$ORIGIN/lib"), soname="libother.so.1", remove_needed=("libm.so.6",))
    for _ in range(2):
        found = binaries.dynamic(user)
        assert (found.runpath, found.soname) == ([LONG, "$ORIGIN/lib"], "libother.so.1")
        assert found.needed == ["libanswer.so", "libc.so.6"]
        assert call(user) == 84
        assert not run("strip", user).stderr


def test_a_versioned_library_can_be_replaced_and_not_removed(user):
    with pytest.raises(InputError, match=r"cannot remove NEEDED libanswer.so.*ANSWER_1"):
        edit(user, remove_needed=("libanswer.so",))
    (user.parent / "lib/libanswer.so").rename(user.parent / "lib/librenamed.so")
    edit(user, replace_needed={"libanswer.so": "librenamed.so"}, runpath=("$ORIGIN/lib",))
    assert "File: librenamed.so" in run("readelf", "--version-info", user).stdout
    assert call(user) == 84
