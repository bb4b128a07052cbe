"""mlwheel retag."""

import os
import pty
import subprocess
import zipfile
from contextlib import suppress

import pytest

from tests.support import wheels
from tests.support.command import COMMAND, ENVIRONMENT, mlwheel, refusal, rewritten
from tests.support.process import run

METADATA = "Author: Zoë\nProvides-Extra: all\nRequires-Dist: demo[gpu]; extra == 'all'\n\nName: x\n"


@pytest.fixture
def wheel(tmp_path):
    files = {
        "demo/__init__.py": "VALUE = 1\n" * 500,
        "demo/vendored-2.dist-info/METADATA": "Name: vendored",
        "demo-1.0.data/scripts/tool": "#!/bin/sh\necho tool",
    }
    modes = {"demo-1.0.data/scripts/tool": 0o755}
    return wheels.make_wheel(tmp_path / "in", "demo", "1.0", files, metadata=METADATA, modes=modes)


def stored_bytes(wheel, name):
    with zipfile.ZipFile(wheel) as archive:
        info = archive.getinfo(name)
    start = info.header_offset + 30 + len(name)
    return wheel.read_bytes()[start : start + info.compress_size]


@pytest.mark.parametrize("install", ["install", "install_with_uv"])
def test_every_statement_of_the_identity_changes(wheel, tmp_path, install):
    options = ["--name=My-Demo.pkg", "--version-suffix=+My_Build", "--build-tag=0112"]
    new = rewritten("retag", wheel, tmp_path / "out", *options)
    assert new.name == "my_demo_pkg-1.0+my.build-0112-py3-none-any.whl"
    wheels.validate(new)
    metadata = wheels.headers(new)
    assert (metadata["Name"], metadata["Version"]) == ("My-Demo.pkg", "1.0+my.build")
    assert metadata["Requires-Dist"] == "My-Demo.pkg[gpu]; extra == 'all'"
    assert (metadata["Author"], metadata.get_payload()) == ("Zoë", "Name: x\n")
    assert wheels.headers(new, "WHEEL")["Build"] == "0112"
    assert "demo/vendored-2.dist-info/METADATA" in wheels.names(new)
    getattr(wheels.Environment(tmp_path / "venv"), install)(new)
    assert run(tmp_path / "venv/bin/tool").stdout == "tool\n"


def test_members_are_copied_without_being_compressed_again(wheel, tmp_path):
    new = rewritten("retag", wheel, tmp_path / "out", "--build-tag=1foo")
    assert new.name == "demo-1.0-1foo-py3-none-any.whl"
    for name in ("demo/__init__.py", "demo-1.0.dist-info/METADATA"):
        assert stored_bytes(new, name) == stored_bytes(wheel, name)


def test_there_and_back_gives_the_same_files(wheel, tmp_path):
    there = rewritten("retag", wheel, tmp_path / "a", "--build-tag=1", "--version-suffix=.dev3")
    back = rewritten("retag", there, tmp_path / "b", "--build-tag=", "--version-suffix=")
    assert back.name == wheel.name
    assert "0 added, 0 removed, 0 changed" in mlwheel("diff", wheel, back).stdout


def test_tags_expand_in_the_wheel_file(wheel, tmp_path):
    platforms = ["--platform-tag=manylinux2014_x86_64", "--platform-tag=manylinux_2_17_x86_64"]
    new = rewritten("retag", wheel, tmp_path / "out", *platforms, "--python-tag=py2.py3")
    assert new.name == "demo-1.0-py2.py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
    assert len(set(wheels.headers(new, "WHEEL").get_all("Tag"))) == 4
    wheels.tool("wheel", "unpack", new, "--dest", tmp_path / "unpacked")


@pytest.mark.parametrize("tag", ["v1", "0112+cuda", "1-2"])
def test_a_bad_build_tag_is_refused(wheel, tmp_path, tag):
    line = refusal("retag", wheel, "-o", tmp_path / "out", "--build-tag", tag, status=2)
    assert f"{tag!r} is not a build tag" in line
    assert not (tmp_path / "out").exists()


def test_a_signature_is_dropped(wheel, tmp_path):
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("demo-1.0.dist-info/RECORD.jws", "{}")
    assert not [n for n in wheels.names(rewritten("retag", wheel, tmp_path / "out")) if "jws" in n]


def test_several_wheels_and_the_account_of_each(wheel, tmp_path):
    other = wheels.make_wheel(tmp_path / "in", "Old.Style", "2", {"old.py": ""})
    result = mlwheel("retag", wheel, other, "-o", tmp_path / "in", "--build-tag=5")
    assert result.stdout.count("build tag: none -> 5") == 2
    assert f"wrote {tmp_path}/in/old_style-2-5-py3-none-any.whl" in result.stdout
    assert len(list(wheel.parent.iterdir())) == 4


def test_a_terminal_gets_a_progress_bar(wheel, tmp_path):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "retag", wheel, "-o", tmp_path / "out"]
    subprocess.run(command, env=ENVIRONMENT, stdout=theirs, stderr=theirs, check=True)
    os.close(theirs)
    screen = b""
    with suppress(OSError):
        while text := os.read(ours, 4096):
            screen += text
    assert b"writing:   0%|" in screen
    assert b"wrote " in screen.rpartition(b"%|")[2]


@pytest.mark.parametrize(("old", "new"), [("==1.0", "==1.0.dev1"), (">=0.5", ">=0.5"), ("", "")])
def test_an_extra_that_requires_the_project_admits_its_new_version(tmp_path, old, new):
    form = 'demo[a]{}; extra == "all"'
    metadata = f"Provides-Extra: a\nProvides-Extra: all\nRequires-Dist: {form.format(old)}\n"
    wheel = wheels.make_wheel(tmp_path, "demo", "1.0", {}, metadata=metadata)
    output = rewritten("retag", wheel, tmp_path / "out", "--version-suffix=.dev1")
    assert wheels.headers(output).get_all("Requires-Dist") == [form.format(new)]
