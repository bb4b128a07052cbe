"""The wheels of a matrix compress a shared file once, and equal those that are built alone."""

import json
import zipfile
from pathlib import Path

import pytest

from mlwheel.formats.zip import Deflater
from mlwheel.frontends.actions import assemble as assemble_action
from mlwheel.frontends.actions import main
from tests.support import binaries, wheels

LEAK = "-Wl,-rpath,$ORIGIN/../../_solib_k8/_U_S_Sx"
IDENTITY = {"name": "demo", "version": "1", "build": "", "python": "py3", "abi": "none"}
METADATA = {
    **dict.fromkeys(["description_content_type", "guessed_content_type"], ""),
    **dict.fromkeys(["license", "license_expression", "summary"], ""),
    **dict.fromkeys(["description_file", "pkg_info", "pyproject"]),
    **{key: {} for key in ["extras", "license_files", "project_urls", "unset"]},
    "requires": {"files": [], "texts": []},
}


@pytest.fixture(autouse=True)
def _index(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nothing = {key: [] for key in ("exclude", "files", "linked_only", "optional", "provided")}
    act("index", aliases={}, links={}, distribution="demo", output="index", **nothing)


def act(action, **request):
    Path("request").write_text(json.dumps(request | {"system": "linux"}))
    status, message = main.run([action, "request"])
    assert status == 0, message


def pack(name, source, **changes):
    outputs = {"blob": f"{name}.packed", "facts": f"{name}.json"}
    request = {"compress": True, "exports": [], "index": "index", "member": "p/liba.so"}
    request |= {"needed": None, "relink": {}, "source": str(source), "strip": "strip"}
    act("pack", **(request | outputs | changes))
    return outputs


def contents(outputs):
    return [Path(path).read_bytes() for path in outputs.values()]


def assemble(name, in_base, destinations, **changes):
    """zipfile writes the base, as it does in py_wheel."""
    request = {
        "base": str(wheels.make_wheel(Path(name), "base", "0", in_base)),
        "compress": True,
        "destinations": destinations,
        "exclude": ["*.tmp"],
        "executables": [],
        "identity": IDENTITY | {"platform": "linux_x86_64"},
        "include": ["*"],
        "index": "index",
        "metadata": METADATA,
        "other_names": {"moved": [], "nested": {}},
        "output": f"{name}/demo-1-py3-none-linux_x86_64.whl",
        "packed": [],
        "relink": {},
        "siblings": [],
        "stamp": {"files": [], "patterns": []},
    }
    act("assemble", **(request | changes))
    return Path(request["output"])


def written(files):
    for name, content in files.items():
        Path("disk", name).parent.mkdir(parents=True, exist_ok=True)
        Path("disk", name).write_bytes(content)
    return files


def test_pack_copies_a_blob_that_is_the_same_once_stripped_and_edited(monkeypatch):
    plain = binaries.library(Path("one/liba.so"), "int a;", LEAK, "-Wl,--build-id=none")
    debug = binaries.library(Path("two/liba.so"), "int a;", LEAK, "-Wl,--build-id=none", "-g")
    assert plain.read_bytes() != debug.read_bytes()
    earlier, alone = pack("earlier", plain), pack("alone", debug, exports=["b"])

    monkeypatch.delattr(Deflater, "deflate")
    assert contents(pack("later", debug, earlier=earlier, exports=["b"])) == contents(alone)
    assert contents(alone)[1] != contents(earlier)[1]


@pytest.mark.parametrize(
    "changes", [{"compress": False}, {"relink": {"runpaths": ["lib"]}}, {"strip": ""}]
)
def test_pack_ignores_a_blob_that_differs(changes):
    library = binaries.library(Path("liba.so"), "int a;", LEAK)
    earlier, alone = pack("earlier", library), pack("alone", library, **changes)
    assert contents(alone)[0] != contents(earlier)[0]
    assert contents(pack("later", library, earlier=earlier, **changes)) == contents(alone)


@pytest.mark.parametrize("compress", [True, False])
def test_another_wheel_s_base_gives_the_same_wheel(compress):
    own = {
        "src/shared.py": b"shared",
        "src/changed.py": b"new",
        "src/large.txt": b"".join(b"%d\n" % (n * n) for n in range(300_000)),
        "src/tree/empty": b"",
        "src/tree/deep/plugin": binaries.library(Path("plugin"), "int a;", LEAK).read_bytes(),
        "src/tree/deep/script": b"#!/bin/sh\n",
        "src/tree/unwanted.tmp": b"excluded",
        "src/their_tree/source.py": b"no part of the generated folder",
    }
    other = {
        "src/shared.py": b"shared",
        "src/changed.py": b"old",
        "src/tree/stale": b"stale",
        "src/theirs.py": b"theirs",
        "src/their_tree/a/b": b"theirs",
        "src/their_tree/source.py": own["src/their_tree/source.py"],
    }
    destinations = {
        "src/shared.py": ["p/shared.py"],
        "src/changed.py": ["p/changed.py", ".data/data/changed.py"],
        "src/large.txt": ["p/large.txt"],
        "src/tree": ["p/tree"],
        "src/tree/absent": ["q"],
        "src/their_tree/source.py": ["p/source.py"],
    }
    loose = {s: f"disk/{s}" for s in destinations if not s.endswith(("shared.py", "source.py"))}
    foreign = ["src/theirs.py", "src/their_tree"]
    alone = assemble("alone", written(own), destinations, compress=compress)
    later = assemble("later", other, destinations, compress=compress, loose=loose, foreign=foreign)

    assert later.read_bytes() == alone.read_bytes()
    wheels.validate(later)
    site = wheels.unpack(later, Path("site"))
    assert (site / "demo-1.data/data/changed.py").read_bytes() == b"new"
    assert not binaries.build_paths(site / "p/tree/deep/plugin")
    assert len(wheels.package_files(later)) == 8


def test_only_a_loose_file_that_the_base_lacks_is_compressed(monkeypatch):
    compressed, deflate = [], assemble_action.deflate_as_zipfile

    def watched(content):
        compressed.append(b"".join(content))
        return deflate(compressed[-1:])

    monkeypatch.setattr(assemble_action, "deflate_as_zipfile", watched)
    written({"a.py": b"same", "tree/b": b"same too", "tree/c": b"new", "tree/d.tmp": b"excluded"})
    other = {"a.py": b"same", "tree/b": b"same too", "tree/c": b"old"}
    loose = {"a.py": "disk/a.py", "tree": "disk/tree"}
    wheel = assemble("later", other, {"a.py": ["a.py"], "tree": ["p", "q"]}, loose=loose)
    assert compressed == [b"new"]
    assert wheels.package_files(wheel) == ["a.py", "p/b", "p/c", "q/b", "q/c"]


def test_a_loose_file_that_is_missing_is_an_error():
    with pytest.raises(AssertionError, match=r"disk/a\.py: No such file"):
        assemble("later", {"a.py": b"old"}, {"a.py": ["a.py"]}, loose={"a.py": "disk/a.py"})


def test_a_packed_file_and_its_copy_in_a_folder_are_compared_as_edited():
    library = binaries.library(Path("liba.so"), "int a;", LEAK)
    packed = [pack("a", library, strip="") | {"member": "p/liba.so", "source": "liba.so"}]
    wheel = assemble("same", {"tree/liba.so": library}, {"tree": ["p"]}, packed=packed)
    with zipfile.ZipFile(wheel) as archive:
        assert b"_solib_" not in archive.read("p/liba.so")

    other = binaries.library(Path("other/liba.so"), "int b;", LEAK)
    with pytest.raises(AssertionError, match=r"two files for p/liba\.so: tree/liba\.so and liba"):
        assemble("different", {"tree/liba.so": other}, {"tree": ["p"]}, packed=packed)
