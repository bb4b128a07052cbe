"""How often each .cu file is compiled for several Pythons and torch releases."""

import os
import re
import zipfile
from collections import Counter

from tests.support import runfiles

EXPECTED = {
    # 3.11, 3.11-abi3 and 3.12. Only the limited API differs between the first two.
    "pythons": {"alone": 1, "asks_for_macro": 2, "configured": 2, "with_python": 2},
    "releases": {"alone": 1, "only_in_2_12": 1, "with_torch": 2},
    "both": {"alone": 1, "only_in_2_12": 1, "with_both": 4, "with_python": 2, "with_torch": 2},
}


def compilations(wheels):
    paths = set()
    for wheel in map(zipfile.ZipFile, wheels):
        for module in (name for name in wheel.namelist() if name.endswith(".so")):
            paths.update(re.findall(rb"bazel-out/([^/\0]+)/[\w/]+/(\w+)\.cu\0", wheel.read(module)))
    return Counter(name.decode() for _, name in paths)


def test_a_file_compiles_once_for_all_that_it_does_not_include():
    names = os.environ["CASES"].split()
    assert {n: compilations(runfiles.files(n)) for n in names} == {n: EXPECTED[n] for n in names}
