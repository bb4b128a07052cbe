"""TensorFlow from loose files, through ml_wheel, is the repaired wheel again."""

import csv

from installer.sources import WheelFile
from packaging.requirements import Requirement

from tests.support import runfiles, wheels

PACKED, REPAIRED = runfiles.file("packed"), runfiles.file("repaired")


def hashes(wheel):
    with WheelFile.open(wheel) as source:
        rows = csv.reader(source.read_dist_info("RECORD").splitlines())
        return {name: digest for name, digest, _ in rows if name.startswith("tensorflow/")}


def test_the_package_files_are_equal():
    wheels.validate(PACKED)
    assert PACKED.name == REPAIRED.name
    assert len(hashes(PACKED)) > 20_000
    assert hashes(PACKED) == hashes(REPAIRED)


def test_the_requirements_are_equal():
    packed, repaired = (wheels.headers(w).get_all("Requires-Dist") for w in (PACKED, REPAIRED))
    assert set(map(Requirement, packed)) == set(map(Requirement, repaired))
