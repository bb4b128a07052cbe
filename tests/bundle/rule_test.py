"""`bundle = True`, on `ml_wheel` and `ml_wheel_repair`."""

from tests.bundle.making import bundled, sbom
from tests.support import binaries, runfiles, wheels

LIBRARIES = ["libbelow.so.2", "libvendor.so"]


def test_two_wheels_on_different_builds_of_a_library_work_in_one_process(tmp_path):
    both = [runfiles.file("one"), runfiles.file("two")]
    assert [bundled(wheel) for wheel in both] == [LIBRARIES, LIBRARIES]
    environment = wheels.Environment(tmp_path).install(*both)
    code = "from one import _one; from two import _two"
    assert environment.evaluate(code, "[_one.value(), _two.value()]") == [11, 21]


def test_a_library_that_the_build_made_is_stripped_and_cleaned(tmp_path):
    files = binaries.elf_files(wheels.unpack(runfiles.file("one"), tmp_path))
    assert len(files) == 3
    for file in files:
        assert ".symtab" not in binaries.sections(file)
        assert not binaries.build_paths(file)


def test_the_sbom_has_labels_and_licences():
    below, vendor = sbom(runfiles.file("one"))["components"]
    assert below["properties"][0]["value"] == "//tests/bundle:one_build/libbelow.so.2"
    assert vendor["properties"][0]["value"] == "//tests/bundle:one_vendor"
    assert ("licenses" in below, vendor["licenses"]) == (False, [{"expression": "MIT"}])


def test_the_wheel_s_own_libraries_win(tmp_path):
    wheel = runfiles.file("own")
    assert bundled(wheel) == ["libexpat.so.1", "libvendor.so"]
    environment = wheels.Environment(tmp_path).install(wheel)
    assert environment.evaluate("from own import _own", "_own.value()") == 111


def test_a_matrix_bundles_too():
    assert bundled(runfiles.file("matrix")) == LIBRARIES


def test_a_repair_bundles_and_gives_the_target_s_tag(tmp_path):
    wheel = runfiles.file("repaired")
    assert bundled(wheel) == LIBRARIES
    assert wheel.name.split("-")[-1] == runfiles.file("one").name.split("-")[-1]
    environment = wheels.Environment(tmp_path).install(wheel)
    assert environment.evaluate("from one import _one", "_one.value()") == 11


def test_what_torch_provides_is_left_to_it(tmp_path):
    wheel = runfiles.file("torch")
    assert bundled(wheel) == LIBRARIES
    variant = wheels.unpack(wheel, tmp_path) / "with_torch/_ops_2_13_0.so"
    assert "libgomp.so.1" in binaries.dynamic(variant).needed
