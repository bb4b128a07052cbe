"""Input past a limit is refused in one line, under a cap on memory and CPU time."""

import resource
import struct
import zipfile

import pytest

from mlwheel.formats import elf
from tests.support import binaries, wheels
from tests.support.command import mlwheel

INFO = "demo-1.0.dist-info"


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.fixture(params=["repair", "audit"])
def refused(request, tmp_path):
    def refused(wheel):
        edits = ["-o", tmp_path / "out", "--layout=torch", "--add-needed=libz.so.1"]
        options = edits if request.param == "repair" else []
        result = mlwheel(request.param, wheel, *options, check=False, preexec_fn=cap)
        (line,) = (result.stdout + result.stderr).splitlines()
        assert (result.returncode, list(tmp_path.glob("out/*"))) == (1, [])
        return line

    return refused


def make(tmp_path, files=(), **options):
    return wheels.make_wheel(
        tmp_path, "demo", "1.0", dict(files), tag="py3-none-linux_x86_64", **options
    )


def test_members_are_counted_whatever_the_archive_claims(tmp_path, refused):
    entry = struct.pack("<4s24x3H12x", b"PK\1\2", 1, 0, 0) + b"a"
    wheel = make(tmp_path)
    count = 1_000_001
    wheel.write_bytes(
        entry * count + struct.pack("<4s4x2H2I2x", b"PK\5\6", 1, 1, len(entry) * count, 0)
    )
    assert "it has 1,000,001 members, and the limit is 1,000,000" in refused(wheel)


@pytest.mark.parametrize("stated", [1, 1_000_001])
def test_members_are_counted_in_a_zip64_directory(tmp_path, refused, stated):
    directory = (struct.pack("<4s24x3H12x", b"PK\1\2", 1, 0, 0) + b"a") * 1_000_001
    wheel = make(tmp_path)
    wheel.write_bytes(
        directory
        + struct.pack("<4sQ12x4Q", b"PK\6\6", 44, stated, stated, len(directory), 0)
        + struct.pack("<4s4xQI", b"PK\6\7", len(directory), 1)
        + b"PK\5\6\0\0\0\0"
        + b"\xff" * 12
        + b"\0\0"
    )
    assert "it has 1,000,001 members, and the limit is 1,000,000" in refused(wheel)


def test_the_size_of_the_zip_directory(tmp_path, refused):
    wheel = make(tmp_path)
    with wheel.open("wb") as file:
        file.seek(1 << 30)
        file.write(struct.pack("<4s4x2H2I2x", b"PK\5\6", 1, 1, 1 << 30, 0))
    assert "bytes of zip directory, and the limit is" in refused(wheel)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bomb", "bytes when unpacked, and the limit is"),
        (f"{INFO}/RECORD", "RECORD: it has 1,073,741,824 bytes"),
    ],
)
def test_a_stated_size(tmp_path, refused, name, cause):
    wheel = make(tmp_path, {"bomb": ""})
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.getinfo(name).file_size = 1 << (40 if name == "bomb" else 30)
        archive.comment = b"so that the directory is written again"
    assert cause in refused(wheel)


def test_the_size_of_metadata(tmp_path, refused):
    assert "METADATA: it has 17,000," in refused(make(tmp_path, metadata="A: b\n" * 3_400_000))


def with_table(tmp_path, tag, table, *more):
    """A library whose one loaded segment is stretched over a new table, which `tag` points to."""
    flags = ["-Wl,-z,noseparate-code,-z,norelro", "-lm"]
    source = '#include <stdio.h>\nvoid f(void) { puts(""); }'
    path = binaries.library(tmp_path / "liba.so", source, *flags)
    content = bytearray(path.read_bytes())
    with path.open("rb") as file:
        image = elf.Image(file)
        entries = image.entries
    struct.pack_into("<2Q", content, image.header.e_phoff + 32, *[len(content) + len(table)] * 2)
    for changed, value in [(tag, len(content)), *more]:
        for number in (n for n, entry in enumerate(entries) if entry[0] == changed):
            struct.pack_into("<Q", content, image.dynamic.p_offset + 16 * number + 8, value)
    return content + table, image


def test_a_name_without_an_end(tmp_path, refused):
    content, _ = with_table(tmp_path, 5, b"a" * 9_000_000, (10, 9_000_000))
    assert "bytes in one ELF name, and the limit" in refused(
        make(tmp_path, {"a.so": bytes(content)})
    )


def test_version_records_that_share_one_long_chain(tmp_path, refused):
    needs = b"".join(struct.pack("<2H3I", 1, 60_000, 1, 16 * (9_000 - n), 16) for n in range(9_000))
    chain = struct.pack("<I2H2I", 0, 0, 2, 1, 16) * 60_000
    content, _ = with_table(tmp_path, 0x6FFFFFFE, needs + chain, (0x6FFFFFFF, 9_000))
    assert "symbol version records, and the limit" in refused(
        make(tmp_path, {"a.so": bytes(content)})
    )


@pytest.mark.parametrize(
    ("count", "cause"), [(600_000, "undefined symbols"), (1 << 40, "dynamic symbols")]
)
def test_the_number_of_symbols(tmp_path, refused, count, cause):
    content, image = with_table(tmp_path, 6, struct.pack("<IB19x", 1, 0x12) * 600_000)
    (number,) = (n for n, section in enumerate(image.sections) if section.sh_type == "SHT_DYNSYM")
    struct.pack_into("<Q", content, image.header.e_shoff + 64 * number + 32, 24 * count)
    assert f"{cause}, and the limit" in refused(make(tmp_path, {"a.so": bytes(content)}))


def test_the_number_of_sections(tmp_path, refused):
    content = bytearray(binaries.library(tmp_path / "liba.so").read_bytes() + bytes(4 << 20))
    struct.pack_into("<H", content, 0x3C, 60_000)
    assert "60,000 ELF sections or segments" in refused(make(tmp_path, {"a.so": bytes(content)}))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a/" * 30_000 + "b", "30,000 folders, and the limit is 200"), ("é" * 3000, "6,000 bytes")],
    ids=["deep", "long"],
)
def test_the_length_of_a_path(tmp_path, refused, name, cause):
    assert cause in refused(make(tmp_path, {name: ""}))
