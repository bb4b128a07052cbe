"""The Starlark functions agree with their Python counterparts, on one table of cases."""

import fnmatch
import json

import pytest
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from mlwheel.base.errors import InputError
from mlwheel.base.gpus import parse_nvidia
from mlwheel.providers.layout import check_directory, conflict, load_layout
from mlwheel.wheel.identity import Identity, with_suffix
from repo.host import pin_key
from tests.support import runfiles

ANSWERS = json.loads(runfiles.file("answers").read_text())


def normalize(text):
    try:
        return str(Version(text))
    except InvalidVersion:
        return None


def test_versions():
    assert sum(map(bool, ANSWERS["versions"].values())) > 1000
    assert ANSWERS["versions"] == {text: normalize(text) for text in ANSWERS["versions"]}


def test_names():
    assert ANSWERS["names"] == {n: canonicalize_name(n).replace("-", "_") for n in ANSWERS["names"]}


def test_globs():
    assert ANSWERS["globs"] == [[p, g, fnmatch.fnmatchcase(p, g)] for p, g, _ in ANSWERS["globs"]]


def test_suffixes_are_the_same_in_the_rules_and_in_the_command():
    for version, suffix, result in ANSWERS["suffixes"]:
        if result:
            assert with_suffix(version, suffix) == result
        else:
            with pytest.raises(InputError):
                with_suffix(version, suffix)


def test_a_new_suffix_replaces_an_old_one():
    found = {suffix: result for old, suffix, result in ANSWERS["suffixes"] if old.endswith("+old")}
    assert found == {
        "": "2.21.0rc1.post2",
        "+selfbuild": "2.21.0rc1.post2+selfbuild",
        "rc2": "2.21.0rc2",
        ".dev5": "2.21.0rc1.post2.dev5",
        ".post1": "2.21.0rc1.post1",
        ".dev0+selfbuilt": "2.21.0rc1.post2.dev0+selfbuilt",
        **dict.fromkeys(["1", ".1", "+a+b", "custom"]),
    }


def test_wheel_names_and_their_pin_keys():
    assert len(ANSWERS["wheels"]) == 108
    for fields, file_name, parts, key in ANSWERS["wheels"]:
        assert Identity(**fields).file_name == Identity(**parts).file_name == file_name
        assert (parts["build"], parts["variant"]) == (fields["build"], fields["variant"])
        name, version, _, _ = parse_wheel_filename(Identity(**fields).plain_file_name)
        assert (name, version) == (canonicalize_name(fields["name"]), Version(fields["version"]))
        assert pin_key(file_name) == key == f"{name}=={version.public}"


def test_gpu_architectures():
    parsed = {text: parse_nvidia(text) for text in ANSWERS["gpus"]}
    assert ANSWERS["gpus"] == {text: one and str(one) for text, one in parsed.items()}
    assert sum(map(bool, parsed.values())) == 7


def test_only_the_cuda_majors_conflict():
    for one, other, answer in ANSWERS["conflicts"]:
        assert conflict(load_layout(one), load_layout(other)) == answer
        assert answer == ({one, other} == {"cuda12", "cuda13"})


@pytest.mark.parametrize(("folder", "is_allowed"), ANSWERS["folders"].items())
def test_search_folders(folder, is_allowed):
    if is_allowed:
        assert check_directory(folder) == folder
    else:
        with pytest.raises(InputError):
            check_directory(folder)


def test_kernels_are_built_for_those_of_the_requested_gpus_that_they_support():
    assert ANSWERS["supported"] == [
        "sm_90a",
        "",
        "sm_80",
        "sm_100f",
        "",
        "sm_86 sm_90 compute_90",
        "sm_80 sm_90a sm_100 compute_90",
        "sm_80 sm_90 sm_100 sm_120 compute_120",
        "sm_89 sm_90a sm_100a sm_103a",
        "sm_89 sm_90a sm_100a",
        "sm_90a",
        "sm_70 sm_80",
        "sm_75 sm_80",
        "compute_90",
        "compute_90a",
        "sm_100a sm_103a",
        "sm_90 sm_90a",
    ]
