"""Published wheels of many builders still install and import after a retag and a repair."""

import json

import pytest

from tests.support import runfiles, wheels
from tests.support.command import mlwheel, refusal, rewritten
from tests.support.process import run

WHEELS = runfiles.files("wheels")
# Where importing the distribution's name would not load its native code, or would fail.
CODE = {
    "cryptography": "import cryptography.hazmat.bindings._rust",
    "grpcio": "import grpc",
    "lxml": "import lxml.etree",
    "markupsafe": "import markupsafe._speedups",
    "pillow": "import PIL.Image, PIL._imagingft",
    "protobuf": "import google._upb._message",
    "python_dateutil": "import dateutil",
    "pyyaml": "import yaml._yaml",
    "pyzmq": "import zmq; zmq.zmq_version()",
    "cffi": "import _cffi_backend",
}
PROGRAMS = ("ninja", "ruff")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    for wheel in WHEELS:
        new = rewritten("retag", wheel, folder / "retagged" / wheel.name, "--build-tag=7")
        if wheel.name.endswith("-any.whl"):
            assert "nothing to repair" in refusal("repair", new, "-o", folder / "wheels")
            new.rename(folder / new.name)
        else:
            mlwheel("repair", new, "-o", folder, "--add-runpath=a/long/way/" + "off" * 40)
    return sorted(folder.glob("*.whl"))


def test_each_is_valid_and_passes_the_audit(finished):
    assert len(finished) == len(WHEELS)
    for report in json.loads(mlwheel("audit", "--json", *WHEELS, *finished, check=False).stdout):
        assert [f for f in report["findings"] if f["severity"] == "error"] == [], report["wheel"]
    for wheel in finished:
        wheels.validate(wheel)


def test_pypi_took_each():
    for report in json.loads(mlwheel("audit", "--json", "--pypi", *WHEELS, check=False).stdout):
        assert [f for f in report["findings"] if f["severity"] == "error"] == [], report["wheel"]


@pytest.mark.parametrize("install", ["install", "install_with_uv"])
def test_each_installs_and_runs(finished, tmp_path, install):
    environment = getattr(wheels.Environment(tmp_path), install)(*finished)
    for name in (wheel.name.partition("-")[0] for wheel in finished):
        if name in PROGRAMS:
            assert run(tmp_path / "bin" / name, "--version").stdout
        else:
            environment.run(CODE.get(name, f"import {name}"))
