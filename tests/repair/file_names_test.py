"""A wheel's file name, as people, browsers and file managers leave it."""

import pytest
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename

from tests.support import binaries, wheels
from tests.support.command import mlwheel, refusal, rewritten

TAG = "py3-none-linux_x86_64"
STEM = f"demo-1.0-{TAG}"


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    library = binaries.library(tmp_path_factory.mktemp("c") / "liba.so")

    def make(name, tag=TAG):
        folder = tmp_path_factory.mktemp("in")
        wheel = wheels.make_wheel(folder, "demo", "1.0", {"p/liba.so": library}, tag=tag)
        return wheel.rename(folder / name)

    return make


@pytest.mark.parametrize(
    ("named", "stated"), [(TAG.upper(), TAG), (TAG, TAG.upper()), (TAG.title(), TAG.upper())]
)
def test_tags_in_capitals_are_the_same_tags(make, tmp_path, named, stated):
    clean, wheel = make(f"{STEM}.whl"), make(f"demo-1.0-{named}.whl", stated)
    wheels.Environment(tmp_path / "pip").install(wheel)
    reports = [mlwheel("audit", path).stdout.removeprefix(path.name) for path in (clean, wheel)]
    assert reports[0] == reports[1]
    assert "\nWHEEL\n" not in mlwheel("diff", clean, wheel).stdout
    for command in ("retag", "repair"):
        new = rewritten(command, wheel, tmp_path / command)
        assert new.name == clean.name
        assert new.read_bytes() == rewritten(command, clean, tmp_path / "a" / command).read_bytes()
    wheels.Environment(tmp_path / "uv").install_with_uv(new)


def test_an_extension_in_capitals_is_read_though_pip_refuses_it(make, tmp_path):
    wheel, environment = make(f"{STEM}.WHL"), wheels.Environment(tmp_path / "venv")
    assert environment.pip("install", "--no-index", wheel, check=False).returncode
    assert "`mlwheel retag` gives it a valid name" in mlwheel("audit", wheel, check=False).stdout
    environment.install(rewritten("retag", wheel, tmp_path / "out"))


@pytest.mark.parametrize(
    "name",
    [
        *(f"{STEM}{end}.whl" for end in (" (1)", "(2)", " - Copy", " copy 2", "-1", "_1", ".1")),
        *(f"{STEM}{end}.whl" for end in ("_copy", ".old", "2", ".whl", "-final")),
        *(f"{STEM}{end}" for end in (".whl.1", ".zip", "")),
        f"Copy of {STEM}.whl",
        f"1-{STEM}.whl",
        "demo-1.0-py3-none-manylinux_2_28_x86_64_1.whl",
        "download.whl",
    ],
)
def test_a_copy_s_name_is_answered_with_the_right_one(make, tmp_path, name):
    line = refusal("retag", make(name), "-o", tmp_path / "out")
    assert line.endswith(f"Rename it to {STEM}.whl, as its own metadata implies")
    assert not (tmp_path / "out").exists()


def test_every_command_gives_that_name(make, tmp_path):
    wheel = make(f"{STEM}_1.whl")
    for command in (["repair", "-o", tmp_path], ["audit"], ["diff", wheel]):
        result = mlwheel(*command, wheel, check=False)
        assert result.returncode == 1
        assert f"Rename it to {STEM}.whl" in result.stdout + result.stderr


def test_that_name_has_the_build_tag_and_every_tag(make, tmp_path):
    options = ["--build-tag=07", "--python-tag=py2.py3", "--platform-tag=linux_x86_64.linux_i686"]
    wheel = rewritten("retag", make(f"{STEM}.whl"), tmp_path / "a", *options)
    copy = wheel.rename(wheel.with_stem(f"{wheel.stem}-1"))
    assert f"Rename it to {wheel.name}," in refusal("retag", copy, "-o", tmp_path / "b")


@pytest.mark.parametrize(
    "platform",
    [
        ".".join(sorted({tag.platform for tag in sys_tags()} - {"any"})[:6]),
        "manylinux_2_31_armv7l.musllinux_1_2_ppc64le.linux_s390x.manylinux_2_39_riscv64",
        "macosx_10_9_universal2.macosx_11_0_arm64.win32.win_amd64.android_21_arm64_v8a",
    ],
)
def test_a_real_platform_in_the_name_overrules_the_wheel_file(make, tmp_path, platform):
    new = rewritten("retag", make(f"demo-1.0-py3-none-{platform}.whl"), tmp_path)
    stated = wheels.headers(new, "WHEEL").get_all("Tag")
    assert stated == [f"py3-none-{tag}" for tag in platform.split(".")]


def test_a_platform_of_one_s_own_stays_where_the_wheel_file_has_it(make, tmp_path):
    wheel = make("demo-1.0-py3-none-acme_1.whl", "py3-none-acme_1")
    assert rewritten("retag", wheel, tmp_path).name == wheel.name


@pytest.mark.parametrize("tags", [["py3", "py2"], ["py3.py2"], ["PY3", "py2.py3"]])
def test_new_tags_are_a_sorted_set(make, tmp_path, tags):
    options = [f"--python-tag={tag}" for tag in tags] + ["--abi-tag=none.ABI3"]
    new = rewritten("retag", make(f"{STEM}.whl"), tmp_path, *options)
    assert new.name == "demo-1.0-py2.py3-abi3.none-linux_x86_64.whl"
    stated = wheels.headers(new, "WHEEL").get_all("Tag")
    assert stated == sorted(map(str, parse_wheel_filename(new.name)[3]))
