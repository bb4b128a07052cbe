"""The SBOM of `mlwheel repair --bundle`, through later retags and repairs."""

import json

import pytest

from tests.bundle.making import TAG, answer, bundle, chain, refused, sbom, sha256, wheel_needing
from tests.support import wheels
from tests.support.command import rewritten


@pytest.fixture
def system(tmp_path):
    return tmp_path / "system"


def test_the_sbom_has_each_library_and_follows_a_retag(tmp_path, system):
    wheel = wheel_needing(tmp_path, chain(system))
    output, _ = bundle(wheel, tmp_path / "out", f"--library-path={system}")
    site, document = wheels.unpack(output, tmp_path / "site"), sbom(output)
    inner, outer = document["components"]
    for entry in (inner, outer):
        (original,) = entry["pedigree"]["ancestors"]
        assert entry["hashes"][0]["content"] == sha256(site / entry["bom-ref"])
        assert original["hashes"][0]["content"] == sha256(system / original["name"])
    assert {"ref": outer["bom-ref"], "dependsOn": [inner["bom-ref"]]} in document["dependencies"]
    assert str(system) not in str(document)

    retagged = sbom(rewritten("retag", output, tmp_path / "new", "--version-suffix=+cpu"))
    assert retagged["metadata"]["component"]["purl"] == "pkg:pypi/acme@1.0%2Bcpu"
    assert retagged["components"] == document["components"]


@pytest.mark.parametrize("command", [["retag", "--version-suffix=+cpu"], ["repair", "--bundle"]])
def test_what_the_user_added_to_the_sbom_stays(tmp_path, system, command):
    wheel = wheel_needing(tmp_path, chain(system))
    first, _ = bundle(wheel, tmp_path / "a", f"--library-path={system}")
    document = sbom(first)
    document["serialNumber"] = "urn:uuid:3e671687-395b-41f5-a30f-a58921a69b79"
    document["metadata"]["supplier"] = document["components"][0]["supplier"] = {"name": "Acme"}
    document["components"] += [{"type": "library", "name": "eigen", "bom-ref": "eigen"}]
    document["components"] += [{"type": "library", "name": "fmt"}]
    document["dependencies"][0]["dependsOn"].append("eigen")
    site = wheels.unpack(first, tmp_path / "site")
    files = {name: site / name for name in wheels.package_files(first)}
    files["acme-1.0.dist-info/sboms/mlwheel.cdx.json"] = json.dumps(document)
    edited = wheels.make_wheel(tmp_path / "b", "acme", "1.0", files, tag=TAG)

    new = sbom(rewritten(command[0], edited, tmp_path / "c", *command[1:]))
    assert new["metadata"].pop("component")["version"] in ("1.0", "1.0+cpu")
    del document["metadata"]["component"]
    assert new == document


def test_a_later_run_adds_to_the_sbom(tmp_path, system):
    wheel = wheel_needing(tmp_path, chain(system))
    first, _ = bundle(wheel, tmp_path / "a", f"--library-path={system}", "--exclude=libinner*")
    second, _ = bundle(first, tmp_path / "b", f"--library-path={system}")
    names = [entry["name"] for entry in sbom(second)["components"]]
    assert names == ["libinner.so.2.5", "libouter.so.1"]
    assert answer(second, tmp_path / "site") == "42"


@pytest.mark.parametrize("text", ["", "[]", '{"components": [1], "dependencies": []}'])
def test_a_damaged_sbom_is_named(tmp_path, text):
    wheel = wheel_needing(tmp_path, more={"acme-1.0.dist-info/sboms/mlwheel.cdx.json": text})
    assert "sboms/mlwheel.cdx.json: it is not as mlwheel wrote it" in refused(wheel)
