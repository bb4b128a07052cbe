"""ml_wheel_repair on py_wheel's and ml_wheel's outputs."""

from tests.support import binaries, runfiles, wheels
from tests.support.command import rewritten


def test_a_py_wheel_is_renamed_and_made_to_load(tmp_path):
    wheel = runfiles.file("native_repaired")
    assert wheel.parent.name == "native_repaired"
    assert wheel.name == "other_name-1.0+new-0112-py3-none-linux_x86_64.whl"
    wheels.validate(wheel)
    assert wheels.headers(wheel)["Name"] == "Other-Name"
    extension = wheels.unpack(wheel, tmp_path) / "pkg/deep/_imported.so"
    assert binaries.dynamic(extension).runpath == [
        "$ORIGIN/../../vendor",
        "$ORIGIN/../../extra/lib",
    ]
    assert not binaries.build_paths(extension)


def test_the_command_gives_the_same_bytes(tmp_path):
    options = ["--name=Other-Name", "--build-tag=0112", "--version-suffix=+new"]
    ours = rewritten(
        "repair", runfiles.file("native"), tmp_path, *options, "--add-runpath=extra/lib"
    )
    assert ours.read_bytes() == runfiles.file("native_repaired").read_bytes()


def test_a_stamped_wheel_takes_the_explicit_version():
    wheel = runfiles.file("stamped_repaired")
    assert wheel.name == "stamped-1.0.7-py3-none-any.whl"
    assert wheels.headers(wheel)["Version"] == "1.0.7"
    wheels.validate(wheel)


def test_new_tags_are_sorted_and_in_lower_case():
    wheel = runfiles.file("tags_sorted")
    assert wheel.name == "described-1-py2.py3-none-any.whl"
    assert wheels.headers(wheel, "WHEEL").get_all("Tag") == ["py2-none-any", "py3-none-any"]


def test_a_pure_wheel_can_be_retagged():
    wheel = runfiles.file("pure_retagged")
    assert wheel.name == "described-1-3-py3-none-any.whl"
    assert wheels.headers(wheel, "WHEEL")["Build"] == "3"
    wheels.validate(wheel)
