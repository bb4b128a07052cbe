"""The ELF editor on the host's own linkers, judged by readelf and the loader."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlwheel.base.errors import InputError
from tests.elf.editing import LONG, edit
from tests.support import binaries
from tests.support.process import run

SYSTEM = ["libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1", "libanl.so.1"]
TWICE = "int answer(void); int twice(void) { return 2 * answer(); }"


def make_user(folder, linker="bfd", *flags):
    """A library that needs lib/libanswer.so, whose symbols are versioned."""
    (folder / "map").write_text("ANSWER_1 { global: *; };")
    source = "int answer(void) { return 42; }"
    answer = binaries.library(
        folder / "lib/libanswer.so", source, f"-Wl,--version-script={folder}/map"
    )
    flags = [answer, f"-fuse-ld={linker}", "-Wl,-rpath,/build/_solib_k8/dead/beef", "-lm", *flags]
    return binaries.library(folder / "libuser.so", TWICE, *flags)


@pytest.fixture(params=["bfd", "gold"])
def user(request, tmp_path):
    return make_user(tmp_path, request.param)


def test_a_shorter_path_is_written_in_place_and_leaves_no_trace(user):
    size = user.stat().st_size
    edit(user, runpath=("$ORIGIN/lib",))
    assert user.stat().st_size == size
    assert not binaries.build_paths(user)
    assert binaries.load(user, "twice") == "84"


def test_a_grown_file_loads_and_survives_strip(user):
    edit(user, runpath=(LONG, "$ORIGIN/lib"), soname="libother.so.1", remove_needed=("libm.so.6",))
    assert not binaries.build_paths(user)
    for _ in range(2):
        found = binaries.dynamic(user)
        assert (found.runpath, found.soname) == ([LONG, "$ORIGIN/lib"], "libother.so.1")
        assert found.needed == ["libanswer.so", "libc.so.6"]
        assert binaries.load(user, "twice") == "84"
        assert not run("strip", user).stderr


def test_a_versioned_library_can_be_replaced_and_not_removed(user):
    with pytest.raises(InputError, match=r"cannot remove NEEDED libanswer.so.*ANSWER_1"):
        edit(user, remove_needed=("libanswer.so",))
    (user.parent / "lib/libanswer.so").rename(user.parent / "lib/librenamed.so")
    edit(user, replace_needed={"libanswer.so": "librenamed.so"}, runpath=("$ORIGIN/lib",))
    assert "File: librenamed.so" in run("readelf", "--version-info", user).stdout
    assert binaries.load(user, "twice") == "84"


@pytest.mark.parametrize("path", ["/some/where/twice", "wice"])
def test_a_symbol_that_shares_bytes_with_the_old_path_keeps_its_name(tmp_path, path):
    source = "int twice(void) { return 84; }"
    library = binaries.library(tmp_path / "liba.so", source, f"-Wl,-rpath,{path}", "-s")
    assert library.read_bytes().count(b"wice\0") == 1
    edit(library, runpath=("/a",))
    edit(library, runpath=("/some/where/else",))
    assert binaries.load(library, "twice") == "84"


def test_a_file_without_section_headers_grows(user):
    content = bytearray(user.read_bytes())
    content[0x28:0x30], content[0x3C:0x40] = bytes(8), bytes(4)
    user.write_bytes(content)
    edit(user, runpath=(LONG, "$ORIGIN/lib"), add_needed=tuple(SYSTEM))
    assert binaries.load(user, "twice") == "84"


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_a_static_program_is_refused(tmp_path, flag):
    with pytest.raises(InputError, match="linked statically"):
        edit(binaries.compile_c(tmp_path / "a", "int main() {}", flag), runpath=("/a",))


@pytest.mark.parametrize("build_id", ["none", "sha1"])
def test_a_file_with_code_right_after_its_headers_grows(tmp_path, build_id):
    script = "SECTIONS { . = SIZEOF_HEADERS; .text : { *(.text*) } .note : { *(.note.gnu*) } }"
    (tmp_path / "script").write_text(script)
    source = 'int answer(void) { asm(".fill 96, 1, 0x90"); return 42; }'
    flags = ["-nostdlib", f"-Wl,-T,{tmp_path}/script", f"-Wl,--build-id={build_id}"]
    library = binaries.library(tmp_path / "liba.so", source, *flags)
    edit(library, runpath=(LONG,))
    assert binaries.load(library) == "42"


@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
def test_data_that_is_appended_to_a_program_stays_at_its_end(tmp_path, kind):
    source = """#include <stdio.h>
        int main(void) {
          FILE *f = fopen("/proc/self/exe", "r");
          return fseek(f, -1, SEEK_END) + getc(f);
        }
    """
    program = binaries.compile_c(tmp_path / "a", source, kind, "-Wl,-rpath,/a/longer/folder")
    program.write_bytes(program.read_bytes() + b"payload*")
    edit(program, runpath=("$ORIGIN",))
    with pytest.raises(InputError, match=r"it ends in appended data \(8 bytes\)"):
        edit(program, runpath=(LONG,))
    assert run(program, check=False).returncode == ord("*")


def test_a_library_grows_before_its_appended_data(tmp_path):
    library = binaries.library(tmp_path / "liba.so")
    library.write_bytes(library.read_bytes() + b"payload")
    for length in (1, 2):
        edit(library, runpath=(LONG * length,))
        assert library.read_bytes().endswith(b"payload")
        assert binaries.load(library) == "42"


def test_a_program_with_an_added_section_does_not_grow(tmp_path):
    program = binaries.compile_c(tmp_path / "a", "int main() {}")
    (tmp_path / "payload").write_text("payload")
    run("objcopy", "--add-section", f"pydata={tmp_path}/payload", program)
    with pytest.raises(InputError, match=r"appended data \(7 bytes\)"):
        edit(program, runpath=(LONG,))


def test_every_truncation_is_an_input_error(user):
    content = user.read_bytes()
    for size in [*range(4, 200, 7), *range(200, len(content), 997), len(content) - 1]:
        user.write_bytes(content[:size])
        with pytest.raises(InputError, match="truncated"):
            edit(user, runpath=("/a",))


FOLDERS = st.lists(st.text("abc/_", min_size=1, max_size=90), max_size=4)
EDITS = st.fixed_dictionaries(
    {},
    optional={
        "soname": st.text("abc.", min_size=1, max_size=40),
        "rpath": FOLDERS.map(tuple),
        "runpath": FOLDERS.map(lambda folders: (*folders, "$ORIGIN/lib")),
        "add_needed": st.lists(st.sampled_from(SYSTEM), unique=True).map(tuple),
        "remove_needed": st.lists(st.sampled_from(SYSTEM), unique=True).map(tuple),
        "replace_needed": st.dictionaries(st.sampled_from(SYSTEM), st.sampled_from(SYSTEM)),
    },
)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    return [make_user(tmp_path_factory.mktemp("user"), linker) for linker in ("bfd", "gold")]


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.integers(0, 1), st.lists(EDITS, min_size=1, max_size=5))
def test_any_series_of_edits_reads_back_and_loads(originals, which, series):
    copy = originals[which].with_name("libcopy.so")
    shutil.copy(originals[which], copy)
    edit(copy, runpath=("$ORIGIN/lib",))
    for changes in series:
        edit(copy, **changes)
    assert binaries.load(copy, "twice") == "84"
