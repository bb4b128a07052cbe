"""The summary of a retag names everything that was rewritten."""

import codecs
import zipfile

import pytest

from tests.support import wheels
from tests.support.command import mlwheel

INFO = "demo-1.0.dist-info"


@pytest.fixture
def changes(tmp_path):
    def changes(wheel, *options):
        printed = mlwheel("retag", wheel, "-o", tmp_path / "out", *options).stdout
        wheels.validate(*tmp_path.glob("out/*"))
        return [line.strip() for line in printed.splitlines()[1:-1]]

    return changes


@pytest.fixture
def wheel(tmp_path):
    return wheels.make_wheel(tmp_path, "demo", "1.0", {"a.py": ""}, tag="py3-none-linux_x86_64")


def test_nothing(changes, wheel):
    assert changes(wheel) == ["nothing changed"]


def test_a_version_that_is_set(changes, tmp_path):
    metadata = 'Provides-Extra: a\nProvides-Extra: all\nRequires-Dist: demo[a]==1.0; extra == "all"'
    wheel = wheels.make_wheel(tmp_path, "demo", "1.0", {}, metadata=metadata)
    assert changes(wheel, "--set-version=1!2.0") == [
        "version: 1.0 -> 1!2.0",
        f"folder: {INFO} -> demo-1!2.0.dist-info",
        'requirement: demo[a]==1.0; extra == "all" -> demo[a]==1!2.0; extra == "all"',
    ]
    (new,) = tmp_path.glob("out/*")
    wheels.Environment(tmp_path / "venv").install(f"{new}[all]")


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (
            "linux",
            "manylinux_2_28",
            "tags in WHEEL: py3-none-linux_x86_64 -> py3-none-manylinux_2_28_x86_64",
        ),
        ("-py3", "-7-py3", "build tag in WHEEL: none -> 7"),
        ("py3", "PY3", "file name: demo-1.0-PY3-none-linux_x86_64.whl -> {}"),
    ],
)
def test_a_name_that_disagrees_with_the_wheel_file(changes, wheel, old, new, line):
    renamed = wheel.rename(wheel.with_name(wheel.name.replace(old, new)))
    assert changes(renamed) == [line.format(wheel.name)]


def test_a_version_and_folders_that_are_normalised(changes, tmp_path):
    wheel = wheels.make_wheel(tmp_path, "Demo", "1.0RC1", {"Demo-1.0RC1.data/data/x": ""})
    assert changes(wheel) == [
        "version: 1.0RC1 -> 1.0rc1",
        "folder: Demo-1.0RC1.data -> demo-1.0rc1.data",
        "folder: Demo-1.0RC1.dist-info -> demo-1.0rc1.dist-info",
    ]


@pytest.mark.parametrize("name", ["METADATA", "WHEEL"])
def test_a_file_that_installers_misread(changes, wheel, name):
    old = zipfile.Path(wheel, f"{INFO}/{name}").read_bytes()
    new = codecs.BOM_UTF8 + old
    rows = [f"{wheels.record_hash(text)},{len(text)}".encode() for text in (old, new)]
    wheels.change(wheel, f"{INFO}/{name}", lambda _: new)
    (line,) = changes(wheels.change(wheel, f"{INFO}/RECORD", lambda text: text.replace(*rows)))
    assert line.startswith(f"{name}: fixed a byte-order mark")


def test_a_signature(changes, wheel):
    wheels.change(wheel, f"{INFO}/RECORD.p7s", lambda _: b"signed")
    assert changes(wheel) == ["dropped the signature RECORD.p7s"]
