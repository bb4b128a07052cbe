"""Each fault gets one line that names the file and the cause, and leaves nothing behind."""

import random
import resource
import signal
import subprocess
import time
import warnings
import zipfile

import pytest

from tests.support import binaries, wheels
from tests.support.command import COMMAND, ENVIRONMENT, mlwheel, refusal, rewritten

INFO = "demo-1.0.dist-info"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("library") / "liba.so"
    return binaries.library(path, "", "-Wl,-rpath,_solib_k8").read_bytes()


@pytest.fixture
def make(tmp_path, library):
    def make(files=(), tag="py3-none-linux_x86_64"):
        files = {"p/liba.so": library, "p/a.py": "text"} | dict(files)
        files = {name: content for name, content in files.items() if content is not None}
        return wheels.make_wheel(tmp_path / "in", "demo", "1.0", files, tag=tag)

    return make


def refused(command, wheel, *options, **more):
    """The cause, after checking what every refusal owes."""
    content, out = wheel.read_bytes(), wheel.parent.parent / "out"
    line = refusal(command, wheel, "-o", out, "--build-tag=1", *options, **more)
    assert wheel.read_bytes() == content
    assert not list(out.glob("*"))
    assert line.startswith(f"mlwheel: error: {wheel}: ")
    return line


@pytest.fixture(params=["retag", "repair"])
def command(request):
    return request.param


@pytest.mark.parametrize("kept", [0, 0.5, 0.999])
def test_a_truncated_wheel(make, command, kept):
    wheel = make()
    wheel.write_bytes(wheel.read_bytes()[: int(wheel.stat().st_size * kept)])
    assert "not a zip archive, or a truncated one" in refused(command, wheel)


@pytest.mark.parametrize("name", ["../x", "/etc/x", "a/../../x", "C:/x", "a\\..\\x", "a\nb"])
def test_a_name_that_leaves_the_folder(make, command, name):
    assert f"{name!r} is not a plain relative path" in refused(command, make({name: ""}))


def test_a_duplicate_name(make, command):
    wheel = make()
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("p/a.py", "text")
    assert "two members are named p/a.py" in refused(command, wheel)


def test_two_dist_info_folders(make, command):
    line = refused(command, make({"other-1.dist-info/METADATA": ""}))
    assert f"this has {INFO}, other-1.dist-info" in line


@pytest.mark.parametrize(
    ("name", "replace", "cause"),
    [
        (f"{INFO}/RECORD", lambda _: None, f"it has no {INFO}/RECORD"),
        (f"{INFO}/RECORD", lambda old: old + b"a,b\n", "line 6 is not 'name,hash,size'"),
        (f"{INFO}/RECORD", lambda old: old.replace(b"sha256", b"md5"), "not sha256 or stronger"),
        (f"{INFO}/WHEEL", bytes.swapcase, f"{INFO}/WHEEL: its hash is sha256="),
        ("p/a.py", lambda _: None, "it lists p/a.py, which is not in the archive"),
        ("p/b.py", lambda _: b"", "it has no hash for p/b.py"),
    ],
)
def test_a_record_that_disagrees(make, command, name, replace, cause):
    assert cause in refused(command, wheels.change(make(), name, replace))


def test_a_file_name_that_disagrees(make, command):
    wheel = make()
    wheel = wheel.rename(wheel.with_name(wheel.name.replace("1.0", "2.0")))
    assert "it is named demo 2.0, and METADATA says demo 1.0" in refused(command, wheel)
    assert "its name is not NAME-VERSION" in refused(
        command, wheel.rename(wheel.with_name("a.whl"))
    )


def test_damage_in_a_member_that_is_rewritten(make, library):
    assert "p/liba.so: its CRC is" in refused("repair", wheels.wrong_crc(make(), "p/liba.so"))
    changed = wheels.change(make(), "p/liba.so", lambda old: old[:-1] + b"!")
    assert f"RECORD states {wheels.record_hash(library)}" in refused("repair", changed)


def test_damage_in_a_member_that_is_copied_stays_detectable(make, command, tmp_path):
    new = rewritten(command, wheels.change(make(), "p/a.py", bytes.upper), tmp_path / "hash")
    with pytest.raises(ValueError, match=r"p/a\.py"):
        wheels.validate(new)
    with zipfile.ZipFile(
        rewritten(command, wheels.wrong_crc(make(), "p/a.py"), tmp_path / "crc")
    ) as new:
        assert new.testzip() == "p/a.py"


@pytest.mark.parametrize("size", [5, 40, 1000, -1])
def test_a_truncated_elf_file(make, library, size):
    assert "p/cut.so: truncated" in refused("repair", make({"p/cut.so": library[:size]}))


def test_a_repair_that_matches_nothing(make):
    assert "matches 'q/*'" in refused("repair", make(), "--only=p/*", "--only=q/*")
    assert "nothing to repair" in refused("repair", make({"p/liba.so": None}))
    mac = make({"p/liba.so": b"\xcf\xfa\xed\xfe"}, tag="py3-none-macosx_11_0_arm64")
    assert "p/liba.so: it is truncated" in refused("repair", mac)


@pytest.mark.parametrize("others", [[], ["--platform-tag=linux_x86_64"]])
def test_native_code_under_any(make, others):
    assert "p/liba.so is native code" in refused("retag", make(), "--platform-tag=any", *others)


@pytest.mark.parametrize(
    ("glob", "pattern", "cause"),
    [("p/lib*", "answer|_solib", "it is a binary file"), ("*/METADATA", "1.0", "takes no stamp")],
)
def test_a_file_that_a_stamp_would_damage(make, glob, pattern, cause):
    assert cause in refused("retag", make(), "--stamp-file", glob, "--stamp", pattern, "other")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "required: WHEEL"),
        (
            ["a.whl", "--layout=cuda11"],
            "choose cuda12, cuda13, oneapi, rocm, torch or a .json file",
        ),
        (["a.whl", "--layout=cuda12", "--layout=cuda13"], "share SONAMEs"),
        (["a.whl", "--add-runpath=/lib"], "not a folder relative to site-packages"),
        (["a.whl", "--replace-needed=a"], "not OLD=NEW"),
        (["a.whl", "--version-suffix=+a+b"], "not a version suffix"),
        (["a.whl", "--name=a b"], "not a distribution name"),
    ],
)
def test_wrong_usage(tmp_path, options, cause):
    assert cause in refusal("repair", "-o", tmp_path / "out", *options, status=2)


@pytest.mark.parametrize("verb", ["retag", "repair", "audit"])
@pytest.mark.parametrize("damage", ["cut short", "in a library"])
def test_a_damaged_wheel_does_not_stop_those_after_it(tmp_path, verb, damage):
    library = binaries.library(tmp_path / "liba.so", "", "-Wl,-rpath,$ORIGIN/_solib_k8")
    tag, files = "py3-none-linux_x86_64", {"liba.so": library}
    one, two, three = (wheels.make_wheel(tmp_path, name, "1", files, tag=tag) for name in "abc")
    if damage == "cut short" or verb == "retag":
        two.write_bytes(two.read_bytes()[:-9])
    else:
        wheels.wrong_crc(two, "liba.so")
    options = [] if verb == "audit" else ["-o", tmp_path / "out"]
    result = mlwheel(verb, one, two, three, *options, check=False)
    assert result.returncode == 1
    assert all(wheel.name in result.stdout + result.stderr for wheel in (one, two, three))
    if options:
        assert sorted(path.name for path in tmp_path.glob("out/*")) == [one.name, three.name]


def test_a_missing_wheel_stops_the_run_before_any_output(make, command, tmp_path):
    line = refusal(command, make(), tmp_path / "*.whl", "-o", tmp_path / "out")
    assert line.endswith("*.whl: No such file or directory")
    assert not (tmp_path / "out").exists()


def test_the_input_is_never_replaced(make, command, tmp_path):
    wheel = make()
    content = wheel.read_bytes()
    (tmp_path / "link").symlink_to(wheel.parent)
    for folder in (wheel.parent, tmp_path / "link"):
        assert "the output would replace this input" in refusal(command, wheel, "-o", folder)
    assert [path.read_bytes() for path in wheel.parent.iterdir()] == [content]


def test_two_inputs_for_one_output(make, tmp_path):
    inputs = make(), make(tag="py3-none-linux_aarch64")
    assert "would both become" in refusal("retag", *inputs, "-o", tmp_path, "--platform-tag=x")


def test_a_disk_that_fills(make, command, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    wheel = make({"p/noise": random.Random(0).randbytes(200_000)})
    line = refusal(command, wheel, "-o", tmp_path / "out", preexec_fn=limit)
    assert line.endswith(f"out/{wheel.name}: File too large")
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption(make, library, tmp_path, stop):
    wheel = make({"p/liba.so": library + random.Random(0).randbytes(1 << 20) * 60})
    command = [*COMMAND, "repair", wheel, "-o", tmp_path / "out"]
    process = subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True)
    while process.poll() is None and not (tmp_path / "out").exists():
        time.sleep(0.005)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + stop
    assert not list((tmp_path / "out").iterdir())
