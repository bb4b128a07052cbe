"""A kill, a full disk or a second run leaves no partial wheel, and damaged input no traceback."""

import io
import random
import resource
import shlex
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from mlwheel.base.errors import InputError
from mlwheel.formats import elf
from tests.fuzz import readers
from tests.support import binaries, wheels
from tests.support.command import COMMAND, ENVIRONMENT, mlwheel, program, refusal

STRTAB, DEBUG, GNU_HASH = 5, 21, 0x6FFFFEF5


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    noise = random.Random(0).randbytes(1 << 20) * 80
    return wheels.make_wheel(tmp_path_factory.mktemp("in"), "demo", "1.0", {"noise": noise})


@pytest.mark.parametrize("writer", ["retag", "dist"])
def test_a_kill_while_writing(wheel, tmp_path, writer):
    content = wheel.read_bytes()
    command = [*COMMAND, "retag", wheel, "-o", tmp_path]
    if writer == "dist":
        command = [*COMMAND[:-1], "mlwheel.frontends.run.dist", tmp_path]
    env = ENVIRONMENT | {"ML_WHEEL_FILES": shlex.quote(str(wheel))}
    with subprocess.Popen(command, env=env) as process:
        while process.poll() is None and not any(tmp_path.glob("*.partial")):
            pass
        process.kill()
    for output in tmp_path.glob("*.whl"):
        wheels.validate(output)
    assert wheel.read_bytes() == content
    subprocess.run(command, env=env, check=True)
    wheels.validate(tmp_path / wheel.name)


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))


@pytest.mark.parametrize("command", ["repair", "audit"])
def test_a_disk_that_fills_with_an_unpacked_library(tmp_path, command):
    library = binaries.library(tmp_path / "liba.so").read_bytes() + bytes(2 << 20)
    wheel = wheels.make_wheel(tmp_path, "demo", "1.0", {"liba.so": library})
    (folder := tmp_path / "small").mkdir()
    options = ["-o", folder] if command == "repair" else []
    line = refusal(command, wheel, *options, env={"TMPDIR": str(folder)}, preexec_fn=small_disk)
    assert line == f"mlwheel: error: a temporary file in {folder}: File too large"
    assert not list(folder.iterdir())


def test_a_disk_that_fills_under_dist(wheel, tmp_path):
    result = program("dist", [wheel], tmp_path, check=False, preexec_fn=small_disk)
    assert result.stderr == f"error: {tmp_path / wheel.name}: File too large\n"
    assert not list(tmp_path.iterdir())


def test_two_runs_into_one_folder(wheel, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: mlwheel("retag", wheel, "-o", tmp_path), range(2)))
    (output,) = tmp_path.iterdir()
    wheels.validate(output)


@pytest.mark.parametrize(
    ("segment", "field", "value", "cause"),
    [
        ("PT_NOTE", 32, 1 << 63, "a section or a segment lies outside it"),
        ("PT_LOAD", 40, (1 << 64) - 1, "outside the address space"),
    ],
)
def test_a_header_that_only_growing_reads(tmp_path, segment, field, value, cause):
    content = bytearray(binaries.library(tmp_path / "liba.so").read_bytes())
    kinds = [header.p_type for header in elf.Image(io.BytesIO(content)).segments]
    struct.pack_into("<Q", content, 64 + 56 * kinds.index(segment) + field, value)
    with pytest.raises(InputError, match=cause):
        elf.apply_edit(elf.Image(io.BytesIO(content)), readers.EDITS[1])


def test_symbols_that_cannot_be_counted(tmp_path):
    content = bytearray(binaries.library(tmp_path / "liba.so").read_bytes())
    content[0x28:0x30], content[0x3C:0x40] = bytes(8), bytes(4)
    image = elf.Image(io.BytesIO(content))
    for number in map([tag for tag, _ in image.entries].index, (STRTAB, GNU_HASH)):
        struct.pack_into("<Q", content, image.dynamic.p_offset + 16 * number, DEBUG)
    with pytest.raises(InputError, match="cannot count its symbols"):
        list(elf.Image(io.BytesIO(content)).symbol_names())


@pytest.mark.parametrize("read", [readers.read_zip, readers.read_elf, readers.read_gpu])
def test_the_fuzzer_s_readers_run(read):
    assert read(b"nothing of the kind") is None
