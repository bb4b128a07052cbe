"""Which files a wheel holds, and what its metadata says."""

import pytest
from installer.sources import WheelFile
from packaging.metadata import Metadata

from tests.support import runfiles, wheels
from tests.support.process import run


@pytest.mark.parametrize("name", ["chosen", "described", "everything", "prefixed"])
def test_installer_accepts_the_pure_wheel(name):
    assert runfiles.file(name).name == f"{name}-1-py3-none-any.whl"
    assert wheels.headers(runfiles.file(name), "WHEEL")["Root-Is-Purelib"] == "true"
    wheels.validate(runfiles.file(name))


def test_everything_from_this_repository_ships_and_nothing_from_others():
    assert wheels.package_files(runfiles.file("everything")) == [
        "foo/__init__.py",
        "foo/a;b,é.txt",
        "foo/external_utils/__init__.py",
        "foo/generated.py",
        "foo/scratch.tmp",
        "foo/tree/__init__.py",
        "foo/tree/deep/other.py",
        "foo/tree/notes.tmp",
        "foobar/__init__.py",
    ]


def test_packages_and_exclude_choose_files():
    names = wheels.package_files(runfiles.file("chosen"))
    assert [name for name in names if not name.startswith("packaging/licenses/")] == [
        "foo/__init__.py",
        "foo/a;b,é.txt",
        "foo/external_utils/__init__.py",
        "foo/generated.py",
        "foo/tree/__init__.py",
        "foo/tree/deep/other.py",
    ]
    assert "packaging/licenses/__init__.py" in names


def test_prefixes_match_whole_folders_and_reach_into_trees():
    assert wheels.package_files(runfiles.file("prefixed")) == [
        "top/external_utils/__init__.py",
        "top/foobar/__init__.py",
        "top/other.py",
        "top/tree/__init__.py",
        "top/tree/notes.tmp",
    ]


@pytest.mark.parametrize(
    ("index", "version"), list(enumerate(["1.0+cu128", "1.0rc1", "1.0.dev1", "1.0+my.build"]))
)
def test_names_and_versions_are_normalised_alike_everywhere(index, version, tmp_path):
    wheel = runfiles.files("versions")[index]
    assert wheel.name == f"my_demo_pkg-{version}-py3-none-any.whl"
    assert wheels.names(wheel)[-1] == f"my_demo_pkg-{version}.dist-info/RECORD"
    assert wheels.headers(wheel)["Version"] == version
    wheels.validate(wheel)
    environment = wheels.Environment(tmp_path).install(
        f"My-Demo.pkg=={version}", find_links=[wheel]
    )
    assert environment.evaluate("import importlib.metadata as m", "m.version('my-demo-pkg')") == (
        version
    )


def test_metadata_holds_every_attribute():
    with WheelFile.open(runfiles.file("described")) as source:
        metadata = Metadata.from_email(source.read_dist_info("METADATA"))
        assert "Apache License" in source.read_dist_info("licenses/LICENSE")
    assert str(metadata.version) == "1"
    assert metadata.author == 'Zoë "Z" Example, Inc.'
    assert metadata.author_email == "team@example.com"
    assert metadata.classifiers == ["Topic :: Utilities"]
    assert metadata.description == "# Foo\n\nName: not a field\n"
    assert metadata.description_content_type == "text/markdown"
    assert metadata.home_page == "https://example.com"
    assert metadata.license.split() == ["First", "line", "Version:", "9"]
    assert metadata.project_urls == {"Source": "https://example.com/source"}
    assert metadata.provides_extra == ["gpu-support", "test"]
    assert str(metadata.requires_python) == ">=3.9"
    assert metadata.summary == "Naïve summary"
    assert list(map(str, metadata.requires_dist)) == [
        "numpy>=1.26",
        "six==1.16.0",
        'cuda>=12; (os_name == "posix" or os_name == "nt") and extra == "gpu-support"',
        'pytest; extra == "test"',
    ]


def test_scripts_data_and_entry_points_install(tmp_path):
    environment = wheels.Environment(tmp_path).install("--no-deps", runfiles.file("described"))
    assert run(tmp_path / "bin/foo", env={}).stdout == "main\n"
    assert run(tmp_path / "bin/launcher").stdout == "launched\n"
    assert (tmp_path / "share/foo/COPYING").is_file()
    plugins = "[e.value for e in m.entry_points(group='foo.plugins')]"
    assert environment.evaluate("import importlib.metadata as m", plugins) == ["foo.generated"]
