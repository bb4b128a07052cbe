"""The zip writer and reader, judged by zipfile."""

import contextlib
import io
import random
import tempfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlwheel.base.errors import InputError
from mlwheel.formats import zip as archive
from mlwheel.wheel import Packer

PARTS = st.text(st.characters(exclude_categories=["C"], exclude_characters="/\\:"), min_size=1)
NAMES = st.lists(PARTS.filter(lambda part: part not in (".", "..")), min_size=1, max_size=3)


@contextlib.contextmanager
def packer(threads=2):
    with tempfile.TemporaryFile() as spool, contextlib.closing(archive.Deflater(threads)) as pool:
        yield Packer(spool, pool.deflate)


def compressible(size):
    generator = random.Random(size)
    words = [generator.randbytes(9) for _ in range(500)]
    return b"".join(generator.choices(words, k=size // 9 + 1))[:size]


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.dictionaries(NAMES.map("/".join), st.tuples(st.binary(), st.booleans()), max_size=6))
def test_any_members_survive_a_write_and_a_read(tmp_path_factory, files):
    path = tmp_path_factory.mktemp("zip") / "a.zip"
    with packer() as p:
        packed = [p.pack(name, [data], executable=x) for name, (data, x) in files.items()]
        archive.write_archive(path, [file.member for file in packed])
    with zipfile.ZipFile(path) as theirs, path.open("rb") as file:
        modes = {0o100644: False, 0o100755: True}
        infos = theirs.infolist()
        assert {i.filename: (theirs.read(i), modes[i.external_attr >> 16]) for i in infos} == files
        assert all(i.date_time == (1980, 1, 1, 0, 0, 0) and not i.extra for i in infos)
        ours = archive.read_members(file)
        assert {m.name: (b"".join(archive.inflate(m)), m.executable) for m in ours} == files


@pytest.mark.parametrize("size", [archive.BLOCK_SIZE, 3 * archive.BLOCK_SIZE + 1])
def test_the_bytes_depend_on_neither_threads_nor_reads(size):
    data, results = compressible(size), set()
    for threads, step in [(1, size), (2, 70_001), (7, archive.BLOCK_SIZE)]:
        with packer(threads) as p:
            file = p.pack("a", (data[at : at + step] for at in range(0, size, step)))
            results.add(b"".join(file.member.stored.blocks()))
            assert file.read() == data
    assert len(results) == 1


def test_more_members_than_plain_zip_can_count(tmp_path):
    with packer() as p:
        file = p.pack("a", [b"text"])
        archive.write_archive(
            tmp_path / "a.zip", (file.moved(f"{n}").member for n in range(66_000))
        )
    with zipfile.ZipFile(tmp_path / "a.zip") as theirs:
        assert len(theirs.namelist()) == 66_000
        assert theirs.read("65999") == b"text"


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.zip"
    path.write_bytes(b"old")
    with packer() as p, pytest.raises(InputError, match="not a plain relative path"):
        archive.write_archive(path, [p.pack(name, [b"x"]).member for name in ("fine", "../x")])
    assert [(found.name, found.read_bytes()) for found in tmp_path.iterdir()] == [("a.zip", b"old")]


def test_data_descriptors_and_directory_entries_are_read_and_not_written(tmp_path):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    pipe = Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as source:
        source.writestr("folder/", b"")
        source.writestr("folder/file", b"text")
        assert source.getinfo("folder/file").flag_bits & 0x8
    (tmp_path / "in.zip").write_bytes(pipe.getvalue())
    with (tmp_path / "in.zip").open("rb") as file:
        archive.write_archive(tmp_path / "out.zip", archive.read_members(file))
    with zipfile.ZipFile(tmp_path / "out.zip") as result:
        (info,) = result.infolist()
        assert (info.filename, info.flag_bits, result.read(info)) == ("folder/file", 0, b"text")
