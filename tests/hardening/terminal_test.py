"""A wheel's own text reaches the terminal only escaped, and cannot start a line."""

import json

import pytest

from tests.support import binaries, wheels
from tests.support.command import mlwheel, program

TAG = "py3-none-linux_x86_64"
TEXT, ESCAPED = "\x1b[2J\x9b\u202e\rforged\nforged", r"\x1b[2J\x9b\u202e\rforged\nforged"
# A member's name with a C0 control is refused, so these are what can get further.
NAME, ESCAPED_NAME = "\x9b\u202e\x7f", r"\x9b\u202e\x7f"


def printed(result):
    text = result.stdout + result.stderr
    assert all(line.isprintable() for line in text.split("\n")), text
    assert "\nforged" not in text
    assert "Traceback" not in text
    return text


def run(*arguments, **options):
    return printed(mlwheel(*arguments, check=False, **options))


def action(folder, name, request):
    (folder / "request").write_text(json.dumps(request))
    (folder / "flags").write_text(f"{name}\n{folder / 'request'}\n")
    return run(f"@{folder / 'flags'}", module="mlwheel.frontends.actions.main")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    files = {"p/liba.so": binaries.library(folder / "liba.so")}
    return wheels.make_wheel(folder, "demo", "1.0", files, tag=TAG)


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    needed = binaries.library(folder / "libb.so", soname=f"b{TEXT}")
    flags = [needed, f"-Wl,--enable-new-dtags,-rpath,/{TEXT}"]
    library = binaries.library(folder / "liba.so", "", *flags, soname=f"a{TEXT}")
    files = {"p/liba.so": library, f"p/{NAME}": "", f"a-{NAME}.data/data/x": ""}
    metadata = f"Summary: \x1b{NAME}\n forged\n"
    return wheels.make_wheel(folder, "demo", "1.0", files, tag=TAG, metadata=metadata)


def test_a_diff(plain, odd):
    text = run("diff", plain, odd)
    for start in ("SONAME a", "NEEDED b", "RUNPATH /"):
        assert f"+ {start}{ESCAPED}\n" in text
    assert f"+ Summary: \\x1b{ESCAPED_NAME} forged\n" in text
    assert f"+ p/{ESCAPED_NAME} " in text


def test_an_audit(odd):
    assert f"it needs b{ESCAPED}" in run("audit", odd)
    (report,) = json.loads(run("audit", "--json", odd))
    assert any(f"it needs b{TEXT}" in finding["message"] for finding in report["findings"])


def test_a_summary(odd, tmp_path):
    text = run("repair", odd, "-o", tmp_path / TEXT, f"--replace-needed=b{TEXT}=libb.so")
    assert f"wrote {tmp_path}/{ESCAPED}/" in text
    assert f"folder: a-{ESCAPED_NAME}.data -> " in text
    assert f"removed b{ESCAPED} in 1 file" in text


@pytest.fixture(params=["RECORD", "file name"])
def faulty(request, tmp_path):
    wheel = wheels.make_wheel(tmp_path, "demo", "1.0", {})
    if request.param == "file name":
        return wheel.rename(wheel.with_stem(TEXT))
    row = f'"{TEXT}",sha256=x,1\n'.encode()
    return wheels.change(wheel, "demo-1.0.dist-info/RECORD", lambda old: old + row)


def test_an_error(faulty, tmp_path):
    out = tmp_path / "out"
    for command in (["retag", "-o", out], ["repair", "-o", out], ["audit"], ["diff", faulty]):
        assert ESCAPED in run(*command, faulty)
    for name in ("dist", "editable"):
        assert ESCAPED in printed(program(name, [faulty], out, check=False))
    identity = dict.fromkeys(["name", "version", "build", "python", "abi", "platform"], "1")
    request = {"identity": identity, "wheel": str(faulty), "output": "out.whl"}
    assert ESCAPED in action(tmp_path, "repair", request)


@pytest.mark.parametrize("start", [["audit"], ["diff", "a.whl", "b.whl"]])
def test_a_file_that_is_missing_or_one_too_many(start):
    assert ESCAPED in run(*start, TEXT)


def test_the_programs_of_bazel_run(odd, tmp_path):
    program("editable", [odd], tmp_path / "tree")
    (tmp_path / "tree/p" / NAME).write_text("mine")
    assert f"p/{ESCAPED_NAME} was edited" in printed(program("editable", [odd], tmp_path / "tree"))
    wheel = wheels.make_wheel(tmp_path, "demo", "1.0", {})
    wheel = wheel.rename(wheel.with_name(f"demo-{TEXT}-py3-none-any.whl"))
    assert f"added demo-{ESCAPED}-" in printed(program("dist", [wheel], tmp_path / "dist"))


def test_a_failed_validation_keeps_its_lines(odd, tmp_path):
    request = {name: str(tmp_path / name) for name in ("json", "text", "output")}
    (tmp_path / "json").write_text(json.dumps(*json.loads(run("audit", "--json", odd))))
    (tmp_path / "text").write_text(report := run("audit", odd))
    assert report.count("\n") > 2
    assert action(tmp_path, "validate", request).startswith(f"error: {report}The full report")
