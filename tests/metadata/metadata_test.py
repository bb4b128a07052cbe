"""Metadata from pyproject.toml, licences, stamps and pins on siblings."""

import zipfile

import pytest
from installer.sources import WheelFile
from packaging.metadata import Metadata

from tests.support import runfiles, wheels
from tests.support.command import refusal, rewritten
from tests.support.process import run

FROM_PYPROJECT = runfiles.file("from_pyproject")


def metadata(wheel):
    wheels.validate(wheel)
    with WheelFile.open(wheel) as source:
        return Metadata.from_email(source.read_dist_info("METADATA"), validate=True)


@pytest.mark.parametrize("wheel", [FROM_PYPROJECT, runfiles.file("from_attributes")])
def test_an_expression_and_two_licence_files(wheel):
    found = metadata(wheel)
    assert (found.metadata_version, found.license) == ("2.4", None)
    assert wheels.headers(wheel)["License-Expression"] == "MIT OR Apache-2.0"
    assert found.license_files == ["LICENSE", "vendor/theirs.txt"]
    with WheelFile.open(wheel) as source:
        texts = [source.read_dist_info(f"licenses/{name}") for name in found.license_files]
    assert texts == ["Ours\n", "Theirs\n"]


def test_the_project_table_gives_the_metadata():
    found = metadata(FROM_PYPROJECT)
    assert (found.name, str(found.version), found.summary) == (
        "Full.Demo",
        "2.0rc1",
        "Naïve summary",
    )
    assert (found.description, found.description_content_type) == ("Title\n=====\n", "text/x-rst")
    assert found.author_email == '"Zoë, Z." <z@example.com>'
    assert (found.keywords, found.classifiers) == (["a", "b"], ["Topic :: Utilities"])
    assert found.project_urls == {"Source": "https://example.com/source"}
    assert found.provides_extra == ["gpu-support"]


def test_attributes_add_to_lists_and_replace_other_fields_and_siblings_are_pinned():
    found = metadata(FROM_PYPROJECT)
    assert str(found.requires_python) == ">=3.11"
    assert list(map(str, found.requires_dist)) == [
        "numpy>=1.26",
        "full-core==2.0rc1",
        'full_cuda[all]==2.0rc1; os_name == "posix" and extra == "gpu-support"',
        "six",
    ]


def test_entry_points_are_merged_and_the_version_is_stamped(tmp_path):
    environment = wheels.Environment(tmp_path).install("--no-deps", FROM_PYPROJECT)
    for script in ("full", "more"):
        assert run(tmp_path / "bin" / script, env={}).stdout == "2.0rc1\n"
    plugins = "[e.value for e in m.entry_points(group='full.plugins')]"
    assert environment.evaluate("import importlib.metadata as m", plugins) == ["full"]


def test_a_version_file_from_windows_keeps_its_form(tmp_path):
    text = "\ufeffVERSION = '{}'\r\nOTHER = 1\r\n"
    wheel = wheels.make_wheel(tmp_path, "p", "1", {"v.py": text.format(0)})
    options = ["--stamp-file=v.py", "--stamp", "^VERSION = '.*'$", "VERSION = '{version}'"]
    new = rewritten("retag", wheel, tmp_path / "out", "--set-version=2", *options)
    assert zipfile.Path(new, "v.py").read_bytes().decode() == text.format(2)


def test_the_command_stamps_and_pins(tmp_path):
    options = ["--set-version=3", "--pin-sibling=full-core", "--stamp-file=*/__init__.py"]
    options += ["--stamp", "(2).0rc1", "{version} \\1"]
    new = rewritten("retag", FROM_PYPROJECT, tmp_path, *options)
    assert "full-core==3" in wheels.headers(new).get_all("Requires-Dist")
    assert zipfile.Path(new, "full/__init__.py").read_text().startswith("VERSION = '3 \\1'\n")
    wheels.validate(new)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--stamp-file=x.py --stamp a b", 1, "no file to stamp has a path that matches 'x.py'"),
        ("--stamp-file=*.py --stamp absent b", 1, "no stamp pattern matches it: 'absent'"),
        ("--stamp-file=*.py --stamp main b --stamp absent b", 1, "matches the stamp 'absent'"),
        ("--stamp-file=*.py --stamp ( b", 2, "stamp pattern '(' is not valid"),
        ("--stamp-file=*.py --stamp a{99999999999999} b", 2, "is not valid"),
        ("--stamp-file=*.py --stamp x* b", 2, "matches empty text"),
        ("--stamp a b", 2, "needs both files and patterns"),
    ],
)
def test_a_stamp_that_would_do_nothing_is_an_error(tmp_path, options, status, cause):
    assert cause in refusal(
        "retag", FROM_PYPROJECT, "-o", tmp_path, *options.split(), status=status
    )
    assert not list(tmp_path.iterdir())
