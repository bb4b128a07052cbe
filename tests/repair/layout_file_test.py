"""A layout of the user's own."""

import json

import pytest

from tests.support import binaries, wheels
from tests.support.command import refusal, rewritten

PACKAGE = {"directories": ["acme/lib"], "libraries": ["libacme.so"]}
LISTS = ["directories", "libraries", "distributions", "namespaces"]


@pytest.mark.parametrize(
    ("key", "value"),
    [("preloaded", value) for value in ("true", 1, 0, None, [True])]
    + [(key, value) for key in LISTS for value in ("acme", None, True, [1], {"a": "b"})],
)
def test_a_value_of_the_wrong_type_is_named(tmp_path, key, value):
    (layout := tmp_path / "acme.json").write_text(json.dumps(PACKAGE | {key: value}))
    line = refusal("repair", "a.whl", "-o", tmp_path, "--layout", layout, status=2)
    assert f'"{key}"' in line.partition(f"{layout}: ")[2]


@pytest.mark.parametrize("name", ["acme.JSON", "acme.Json"])
def test_an_extension_in_capitals(tmp_path, name):
    (tmp_path / name).write_text(json.dumps(PACKAGE | {"preloaded": False}))
    user = binaries.library(tmp_path / "liba.so", "", binaries.library(tmp_path / "libacme.so"))
    wheel = wheels.make_wheel(tmp_path, "p", "1", {"p/liba.so": user}, tag="py3-none-linux_x86_64")
    new = rewritten("repair", wheel, tmp_path / "out", "--layout", tmp_path / name)
    found = binaries.dynamic(wheels.unpack(new, tmp_path / "files") / "p/liba.so")
    assert found.runpath == ["$ORIGIN/../acme/lib"]
