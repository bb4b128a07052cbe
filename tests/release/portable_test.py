"""--config=manylinux_2_28 builds a portable wheel, and a second clone takes it all from a cache."""

import json
import re
import socket
import subprocess
import time
from contextlib import suppress

import pytest

from tests.support import bazel, runfiles, wheels
from tests.support.command import mlwheel

TARGET = "//ci/wheel:raiden_torch_wheel"
FLAGS = ["--config=manylinux_2_28", "--//rules/settings:torch_abis=2.13.0"]
SERVER = """
server: [!channel {{address: "127.0.0.1:{port}", insecure-mode: true}}]
authorization: {{method: none}}
monitoring: {{enabled: false}}
storages: [!disk-storage &disk {{path: "{folder}"}}]
caches: [!lru-action-cache &cache {{storage: *disk, max-cached-refs: 4096}}]
instances:
  - name: ""
    services:
      - !action-cache {{cache: *cache}}
      - !cas {{storage: *disk}}
      - !bytestream {{storage: *disk}}
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """Bazel's flag for a buildgrid on loopback."""
    folder = tmp_path_factory.mktemp("buildgrid")
    wheels.Environment(folder / "venv").install("buildgrid", find_links=runfiles.files("buildgrid"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "server.yml").write_text(SERVER.format(port=port, folder=folder / "storage"))
    command = [folder / "venv/bin/bgd", "server", "start", folder / "server.yml"]
    with subprocess.Popen(command, env={"HOME": folder}) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            assert server.poll() is None
            yield f"--remote_cache=grpc://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def first(tmp_path_factory, cache):
    """The wheel that the first clone built, and what its compiler and linker read."""
    folder = tmp_path_factory.mktemp("first")
    checkout = bazel.copy_checkout(folder / "clone")
    with bazel.workspace(checkout, checkout, wheels=runfiles.files("torch")) as workspace:
        wheel = workspace.build(TARGET, *FLAGS, cache)
        (folder / wheel.name).write_bytes(wheel.read_bytes())
        actions = workspace.actions()
        traced = ["--linkopt=-Wl,--trace", "--noexperimental_inmemory_dotd_files"]
        result = workspace.bazel("build", TARGET, *FLAGS, *traced)
        linked = result.stdout + result.stderr
        headers = [path.read_text() for path in checkout.glob("bazel-out/*/bin/examples/**/*.d")]
    return folder / wheel.name, actions, linked, " ".join(headers).split()


def test_it_is_manylinux_2_28_for_us_and_for_auditwheel(first):
    wheel = first[0]
    assert wheel.name.endswith("-manylinux_2_28_x86_64.whl")
    assert (
        "0 errors, 0 warnings"
        in mlwheel("audit", wheel, "--layout=torch", "--waive=undefined-symbols=no torch").stdout
    )
    shown = json.loads(mlwheel("show", "--json", wheel, module="auditwheel").stdout)
    assert int(shown["sym_tag"].split("_")[2]) <= 28
    assert all(name.startswith(("libtorch", "libc10")) for name in shown["external_libs"])


def test_it_computes_beside_torch(first, tmp_path):
    environment = wheels.Environment(tmp_path).install(
        first[0], find_links=runfiles.files("requirements")
    )
    code = """
        import torch
        from tpu_sync.frameworks.torch import _tpu_raiden_torch as raiden
        cache = raiden.TensorCache(block_bytes=8, blocks=4)
        cache.put(1, torch.arange(3))
    """
    assert environment.evaluate(code, "cache.get(1).tolist()") == [0, 1, 2]


def test_no_compiler_header_or_library_is_the_host_s(first):
    _, actions, linked, headers = first
    for action in actions:
        if action["mnemonic"].startswith("Cpp"):
            assert "gcc_x86_64/env/bin/" in action["commandArgs"][0]
    assert any(path.endswith("/Python.h") and "python_cp3" in path for path in headers)
    assert not [path for path in headers if path.startswith("/")]
    assert re.search(r"gcc_x86_64/.*/sysroot/.*/libc\.so\.6", linked)
    assert not [line for line in linked.splitlines() if line.startswith(("/usr/", "/lib"))]


def test_a_second_clone_runs_no_action(first, cache, tmp_path):
    with bazel.unlike_clone(tmp_path, runfiles.files("torch")) as workspace:
        for download in ("--remote_download_minimal", "--remote_download_toplevel"):
            workspace.bazel("clean")
            workspace.build_quietly(TARGET, *FLAGS, cache, download)
            assert len(workspace.actions()) == len(first[1])
            assert [a["mnemonic"] for a in workspace.actions() if not a.get("cacheHit")] == []
        (wheel,) = workspace.folder.glob("bazel-bin/ci/wheel/raiden_torch_wheel/*.whl")
        assert wheel.read_bytes() == first[0].read_bytes()
