"""pip.package, used as tpu_sync takes torch_tpu: from a private index or from a checkout."""

import hashlib
import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support import bazel, runfiles, server, wheels
from tests.support.process import run

TARGET = "//:print_api"
MODULE = """
pip = use_extension("@rules_ml_wheel//rules:extensions.bzl", "pip")
pip.package(
    name = "torch_tpu",
    includes = ["torch_tpu/include"],
    index_url_env = "TORCH_TPU_INDEX_URL",
    path_env = "TORCH_TPU_CHECKOUT",
    pins = "//:pins.json",
    version_file = "//:torch_tpu.version",
)
use_repo(pip, "torch_tpu")
"""
BUILD = """
    load("@rules_cc//cc:defs.bzl", "cc_binary")
    cc_binary(name = "print_api", srcs = ["main.c"], deps = ["@torch_tpu"])
"""
MAIN = '#include <stdio.h>\n#include "api.h"\nint main() { puts(API); }'
MATRIX = """
    load("@rules_cc//cc:defs.bzl", "cc_binary")
    load("@rules_ml_wheel//rules:defs.bzl", "ml_wheel", "ml_wheel_matrix")
    config_setting(name = "old", flag_values = {"@rules_ml_wheel//rules/settings:python": "3.10"})
    cc_binary(name = "program", srcs = ["main.c"], deps = ["@varied//:headers"])
    DEPS = select({":old": ["main.c"], "//conditions:default": [":program"]})
    ml_wheel(name = "w", distribution = "m", version = "1", platform = "target", deps = DEPS)
    ml_wheel_matrix(name = "m", wheel = ":w", pythons = ["FIRST", "3.12", "3.13", "3.14"])
"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("index")
    pins = {}
    for version in ("0.1", "0.2.dev1", "0.3"):
        files = {"torch_tpu/include/api.h": f'#define API "{version}"'}
        wheel = wheels.make_wheel(root / "torch-tpu", "torch_tpu", version, files)
        pins[f"torch-tpu=={version}"] = {wheel.name: hashlib.sha256(wheel.read_bytes()).hexdigest()}
    with server.serve(root, login=b"user:secret") as running:
        running.pins, running.folder = pins, root / "torch-tpu"
        running.flag = f"--repo_env=TORCH_TPU_INDEX_URL=http://user:secret@{running.address}/"
        yield running


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, index):
    root = tmp_path_factory.mktemp("packages")
    checkout = bazel.copy_checkout(root / "checkout")
    with bazel.workspace(root / "consumer", checkout) as started:
        module = bazel.consumer_module(checkout) + MODULE
        started.write({"MODULE.bazel": module, "BUILD.bazel": BUILD, "main.c": MAIN})
        # As an editor on Windows would save it.
        text = json.dumps({"format": 1, "pins": index.pins}, indent=1)
        (started.folder / "pins.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
        yield started


def api(workspace, *flags):
    return workspace.bazel("run", TARGET, *flags).stdout.strip()


def set_version(workspace, content):
    (workspace.folder / "torch_tpu.version").write_bytes(content)


def test_a_wrong_password_is_reported_and_not_shown(workspace, index):
    set_version(workspace, b"0.1")
    error = workspace.error(TARGET, index.flag.replace("secret", "guessed"))
    assert "Fetching torch-tpu==0.1 failed" in error
    assert "guessed" not in error


@pytest.mark.parametrize(
    ("content", "version"), [(b"0.1\n", "0.1"), (b"\xef\xbb\xbf 0.2.DEV1\r\n\r\n", "0.2.dev1")]
)
def test_the_version_file_chooses_the_download(workspace, index, content, version):
    set_version(workspace, content)
    assert api(workspace, index.flag) == version
    assert not any("secret" in p.read_text() for p in workspace.output_base.glob("external/@*"))


def test_a_changed_file_is_refused_with_both_hashes(workspace, index):
    changed = wheels.make_wheel(index.folder, "torch_tpu", "0.3", {"torch_tpu/include/api.h": ""})
    set_version(workspace, b"0.3")
    error = workspace.error(TARGET, index.flag)
    assert index.pins["torch-tpu==0.3"][changed.name] in error
    assert hashlib.sha256(changed.read_bytes()).hexdigest() in error


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"0.4", "torch-tpu==0.4 has no pin"), (b"latest", '"latest", and must be one PEP 440')],
)
def test_a_version_that_cannot_be_had_is_explained(workspace, index, content, message):
    set_version(workspace, content)
    assert message in workspace.error(TARGET, index.flag)


def test_a_checkout_replaces_the_download_and_is_watched(workspace, index, tmp_path):
    set_version(workspace, b"0.4")
    index.requests.clear()
    flag = f"--repo_env=TORCH_TPU_CHECKOUT={tmp_path}"
    assert "`includes` names torch_tpu/include, which" in workspace.error(TARGET, flag)
    for text in ("checkout", "edited"):
        files = {
            "api.h": f'#include "{text}.h"',
            f"{text}.h": f'#define API "{text}"',
            "BUILD": "!",
        }
        bazel.write_files(tmp_path / "torch_tpu/include", files)
        assert api(workspace, flag) == text
    assert not index.requests


def test_a_pin_file_of_format_1_is_read(workspace):
    module = (workspace.folder / "MODULE.bazel").read_text()
    module += """
pip.package(name = "pybind11", version = "3.0.1", pins = "//:1.json")
use_repo(pip, "pybind11")
"""
    workspace.write({"MODULE.bazel": module, "1.json": runfiles.file("pins").read_text()})
    shutil.copy(runfiles.file("pybind11"), workspace.environment["PIP_FIND_LINKS"])
    workspace.bazel("build", "@pybind11//:wheels")
    assert workspace.downloaded("pybind11*") == ["pybind11-3.0.1-py3-none-any.whl"]


@pytest.fixture(scope="module")
def per_python(workspace, tmp_path_factory):
    """A package with no wheel for 3.10. 3.13's has another header, and 3.14's another C++ ABI."""
    header = '#include <stdio.h>\n#include "value.h"\nint main() { puts(__FILE__ "=" VALUE); }'
    links, folder, files = (
        Path(workspace.environment["PIP_FIND_LINKS"]),
        tmp_path_factory.mktemp("v"),
        {},
    )
    (folder / "v.cc").write_text("#include <string>\nstd::string name() { return PYTHON; }")
    for python in ("cp311", "cp312", "cp313", "cp314"):
        macros = [f'-DPYTHON="{python}"', f"-D_GLIBCXX_USE_CXX11_ABI={int(python != 'cp314')}"]
        run("g++", "-shared", "-fPIC", *macros, "v.cc", "-o", "libv.so", cwd=folder)
        contents = {"varied/include/varied.h": header, "varied/libv.so": folder / "libv.so"}
        contents["varied/include/value.h"] = (
            f'#define VALUE "{"new" if python == "cp313" else "old"}"'
        )
        tag = f"{python}-{python}-manylinux_2_17_x86_64"
        wheel = wheels.make_wheel(links, "varied", "1", contents, tag=tag)
        files[wheel.name] = hashlib.sha256(wheel.read_bytes()).hexdigest()
    module = """
use_extension("@rules_ml_wheel//rules:extensions.bzl", "cuda").release(version = "13.0")
pip.package(
    name = "varied",
    cxx_abi_library = "varied/libv.so",
    includes = ["varied/include"],
    libraries = ["varied/libv.so"],
    pins = "//m:pins.json",
    version = "1",
)
use_repo(pip, "varied")
"""
    workspace.write(
        {
            "MODULE.bazel": (workspace.folder / "MODULE.bazel").read_text() + module,
            "m/pins.json": json.dumps({"format": 1, "pins": {"varied==1": files}}),
            "m/main.c": '#include "varied.h"',
        }
    )
    return workspace


@pytest.mark.parametrize(("first", "copy"), [("3.11", "cp311"), ("3.10", "cp312")])
def test_a_gpu_matrix_takes_equal_headers_from_its_first_python(per_python, first, copy):
    per_python.write({"m/BUILD.bazel": MATRIX.replace("FIRST", first)})
    per_python.build_quietly("//m")
    found = {}
    for python in ("cp312", "cp313", "cp314"):
        (wheel,) = per_python.folder.glob(f"bazel-bin/m/m/*-{python}-*.whl")
        program = zipfile.ZipFile(wheel).read("m/program").decode("latin-1")
        found[python] = re.search(r"varied_(cp\d+)_[\w/.-]+=(\w+)", program).groups()
    assert found == {"cp312": (copy, "old"), "cp313": ("cp313", "new"), "cp314": ("cp314", "old")}
