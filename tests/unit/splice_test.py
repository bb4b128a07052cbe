"""Edits of deflate streams, judged by the standard library's zlib."""

import ctypes
import os
import random
import tempfile
import zlib
from contextlib import closing

import pytest

from mlwheel.base.errors import InputError
from mlwheel.formats import zip as archive
from mlwheel.formats.zip import block_ends
from tests.support.compressors import COMPRESSORS, one_block

WINDOW = 1 << 15


def sample(seed, size=600_000):
    """Text, noise, zeros and copies from up to a window back, in stretches of many lengths."""
    rng, content = random.Random(seed), bytearray()
    words = [rng.randbytes(rng.randint(2, 9)) for _ in range(900)]
    while len(content) < size:
        length = rng.choice([10, 300, 5000, 40_000])
        content += rng.choice(
            [
                b"".join(rng.choices(words, k=length // 5)),
                b"".join(rng.choices(words, k=length // 5)),
                rng.randbytes(length),
                bytes(length // 10),
                content[-WINDOW + rng.randrange(300) :][:length],
            ]
        )
    return bytes(content[:size])


def edits(rng, size):
    """Overwrites, insertions and removals: anywhere, at either end, and close together."""
    places = [rng.randrange(size) for _ in range(rng.randint(0, 3))]
    near = [1, 100, WINDOW - 1, WINDOW, WINDOW + 1]
    places += [min(at + rng.choice(near), size) for at in places if rng.random() < 0.5]
    places += [at for at in (0, size - 1, size) if rng.random() < 0.3]
    pieces, done = [], 0
    for at in sorted(places):
        if at >= done:
            new = rng.randbytes(rng.choice([0, 1, 8, 700]))
            pieces += [range(done, at), new]
            done = min(at + rng.choice([len(new), len(new), 0, 5000]), size)
    return [*pieces, range(done, size)]


def spliced(content, stream, pieces, threads=2):
    """The new stream, and how many of its bytes are the old one's."""
    with (
        tempfile.TemporaryFile() as source,
        tempfile.TemporaryFile() as plain,
        tempfile.TemporaryFile() as spool,
        closing(archive.Deflater(threads, archive.FAST)) as deflater,
    ):
        stored = archive.appended(source, [stream])
        member = archive.Member("a", False, True, zlib.crc32(content), len(content), stored)
        old = archive.Unpacked(member, plain)
        archive.appended(plain, old.inflated())
        seen = []

        def watch(blocks):
            for block in blocks:
                seen.append(block)
                yield block

        new = archive.splice(old, pieces, deflater, spool, watch)
        inflater = zlib.decompressobj(-15)
        assert inflater.decompress(new.read()) == b"".join(seen) == edited(content, pieces)
        assert (inflater.eof, inflater.unused_data) == (True, b"")
        return new.read(), sum(s.size for s in new.spans if s.descriptor == source.fileno())


def edited(content, pieces):
    return b"".join(content[p.start : p.stop] if isinstance(p, range) else p for p in pieces)


@pytest.mark.parametrize("name", COMPRESSORS)
def test_random_edits_inflate_to_the_edited_content(name):
    content, rng = sample(name), random.Random(name)
    stream = COMPRESSORS[name](content)
    copied = [spliced(content, stream, edits(rng, len(content)))[1] for _ in range(30)]
    assert any(copied) == (name != "one-block")


@pytest.mark.parametrize("seed", range(5))
def test_edits_of_edits(seed):
    content, rng = sample(seed), random.Random(seed)
    stream = COMPRESSORS["small-blocks"](content)
    for _ in range(15):
        pieces = edits(rng, len(content))
        stream, content = spliced(content, stream, pieces)[0], edited(content, pieces)


@pytest.mark.parametrize("size", [0, 1, WINDOW, WINDOW + 1])
@pytest.mark.parametrize("name", ["zlib-0", "zlib-6", "flushed"])
def test_short_content(name, size):
    content = sample(size, size)
    for pieces in ([range(size)], [b"a", range(size)], [range(size), b"a"], []):
        spliced(content, COMPRESSORS[name](content), pieces)


def test_only_the_blocks_near_an_edit_are_compressed_again():
    content = sample(1, 8 << 20)
    stream = COMPRESSORS["zlib-6"](content)
    new, copied = spliced(content, stream, [range(1000), b"x", range(1001, len(content))])
    assert copied > 0.9 * len(stream)
    assert len(new) < 1.002 * len(stream)


def test_the_threads_do_not_change_the_bytes():
    content = sample(2, 5 << 20)
    pieces = [range(9), sample(3, 3 << 20), range(1 << 20, len(content))]
    stream = COMPRESSORS["zlib-6"](content)
    assert len({spliced(content, stream, pieces, threads) for threads in (1, 2, 7)}) == 1


def test_a_stream_of_one_block_is_compressed_as_a_new_file_is():
    content = sample(4, 2 << 20)
    pieces = [b"x", range(1, len(content))]
    with closing(archive.Deflater(1, archive.FAST)) as deflater:
        anew = b"".join(deflater.deflate([edited(content, pieces)]))
    assert spliced(content, one_block(content), pieces) == (anew, 0)


@pytest.mark.parametrize("name", ["zlib-6", "zlib-ng-6", "libdeflate-6", "small-blocks"])
def test_editing_one_place_again_and_again_does_not_grow_the_stream(name):
    content = sample(5, 3 << 20)
    stream, sizes = COMPRESSORS[name](content), []
    for new in [b"one", b"two"] * 10:
        pieces = [range(1 << 20), new, range((1 << 20) + 3, len(content))]
        stream, content = spliced(content, stream, pieces)[0], edited(content, pieces)
        sizes.append(len(stream))
    assert max(sizes[10:]) <= max(sizes[:10])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda stream: stream[:-100], "ends early"),
        (lambda stream: b"", "ends early"),
        (lambda stream: b"\7" + stream, "is damaged .invalid block type"),
        (lambda _: COMPRESSORS["zlib-6"](bytes(600_000)), "its CRC is"),
        (lambda _: COMPRESSORS["zlib-6"](bytes(1 << 24)), "its size is not"),
    ],
)
def test_a_damaged_stream_is_refused(damage, cause):
    content = sample(6)
    with pytest.raises(InputError, match=cause):
        spliced(content, damage(COMPRESSORS["zlib-6"](content)), [b"x"])


def test_with_a_library_that_is_not_as_expected_the_member_is_compressed_whole(monkeypatch):
    content, libc = sample(7), ctypes.CDLL(None)
    job = content, COMPRESSORS["zlib-6"](content), [range(len(content)), b"x"]
    assert spliced(*job)[1] > 0
    monkeypatch.setattr(ctypes, "CDLL", lambda _: libc)
    monkeypatch.setattr(block_ends, "zlib_ng_functions", block_ends.zlib_ng_functions.__wrapped__)
    assert spliced(*job)[1] == 0


def refuse(*_):
    raise OSError


@pytest.mark.parametrize("copy", [refuse, lambda *_: 0, None])
def test_an_archive_is_the_same_without_the_kernel_s_copy(tmp_path, monkeypatch, copy):
    content = sample(8, 3 << 20)
    with tempfile.TemporaryFile() as source:
        stored = archive.appended(source, [content])
        members = [
            archive.Member(name, False, False, zlib.crc32(content), len(content), stored)
            for name in "ab"
        ]
        archive.write_archive(tmp_path / "with.zip", members)
        monkeypatch.delattr(os, "copy_file_range", raising=False)
        if copy:
            monkeypatch.setattr(os, "copy_file_range", copy, raising=False)
        archive.write_archive(tmp_path / "without.zip", members)
    assert (tmp_path / "with.zip").read_bytes() == (tmp_path / "without.zip").read_bytes()
    assert (tmp_path / "with.zip").read_bytes().count(content) == 2
