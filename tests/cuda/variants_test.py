"""Wheel variants: their metadata, what the commands do with them, and what installers choose."""

import json
import shutil
import zipfile

import pytest
from variantlib.commands.generate_index_json import generate_index_json
from variantlib.variants_json import VariantsJson

from tests.audit.auditing import only, passes, report
from tests.cuda import cuobjdump
from tests.support import runfiles, wheels
from tests.support.command import mlwheel, program, refusal, rewritten

WHEELS = {"".join(wheel.stem.split("-")[5:]): wheel for wheel in runfiles.files("variants")}
LATER = ["100_virtual", "110_virtual", "120_virtual"]
EXPECTED = {
    "cu130": (
        "13.0",
        [*LATER, "80_real", "90_real", "90_virtual"],
        {"sm_80", "sm_90", "compute_90"},
    ),
    "cu130_blackwell": (
        "13.0",
        ["100_real", "120_real", "120_virtual"],
        {"sm_100", "sm_120", "compute_120"},
    ),
    "ptx": (
        "13.0",
        [*LATER, "75_real", "75_virtual", "80_virtual", "90_virtual"],
        {"sm_75", "compute_75"},
    ),
    "cu132": ("13.2", ["90_real"], {"sm_90a", "compute_90a"}),
}
FILE = "either-1.dist-info/variant.json"


def document(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("/variant.json"))
        return json.loads(archive.read(name))


def changed(folder, label, change, metadata=""):
    """The variant cu130 under a label, with another variant.json."""
    original = WHEELS["cu130"]
    described = document(original)
    described["variants"] = {label: described["variants"]["cu130"]}
    content = change(described) or json.dumps(described)
    files = {"plain/_either.so": wheels.unpack(original, folder / "x") / "plain/_either.so"}
    tag, metadata = (
        "-".join(original.stem.split("-")[2:5]),
        f"Requires-Dist: nvidia-cuda-runtime\n{metadata}",
    )
    made = wheels.make_wheel(
        folder, "either", "1", files | {FILE: content}, tag=tag, metadata=metadata
    )
    return made.rename(made.with_stem(f"{made.stem}-{label}"))


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    program("dist", [WHEELS[""], WHEELS["cu132"]], folder)
    program("dist", WHEELS.values(), folder)
    return folder


@pytest.mark.parametrize("label", EXPECTED)
def test_the_properties_are_those_of_the_build(tmp_path, label):
    bound, architectures, code = EXPECTED[label]
    nvidia = {"cuda_version_lower_bound": [bound], "sm_arch": architectures}
    assert document(WHEELS[label])["variants"] == {label: {"nvidia": nvidia}}
    module = wheels.unpack(WHEELS[label], tmp_path) / "plain/_either.so"
    assert cuobjdump.architectures(module) == code
    wheels.validate(shutil.copy(WHEELS[label], tmp_path / WHEELS[""].name))
    assert passes(report(WHEELS[label]))


def test_the_plain_wheel_has_nothing_of_cuda(tmp_path):
    assert WHEELS.keys() == {"", *EXPECTED}
    assert FILE not in wheels.names(WHEELS[""])
    assert "Requires-Dist" not in wheels.headers(WHEELS[""])
    assert not cuobjdump.architectures(wheels.unpack(WHEELS[""], tmp_path) / "plain/_either.so")


def test_dist_writes_what_variantlib_does(dist, tmp_path):
    for wheel in WHEELS.values():
        shutil.copy(wheel, tmp_path)
    generate_index_json(["-d", str(tmp_path)])
    ours, theirs = (
        json.loads((f / "either-1-variants.json").read_text()) for f in (dist, tmp_path)
    )
    assert ours["variants"].keys() == EXPECTED.keys()
    assert VariantsJson(ours).to_str() == VariantsJson(theirs).to_str()


@pytest.mark.parametrize("source", ["--find-links={}", "--index-url=file://{}/simple"])
@pytest.mark.parametrize(
    ("driver", "gpu", "label"),
    [
        ("13.0", "8.6", "cu130"),
        ("13.0", "9.0", "cu130"),
        ("13.2", "9.0", "cu132"),
        ("13.2", "12.0", "cu130_blackwell"),
        ("13.0", "7.5", "ptx"),
        ("13.0", "7.0", ""),
        ("12.8", "9.0", ""),
    ],
)
def test_uv_chooses_by_the_gpu(dist, tmp_path, source, driver, gpu, label):
    faked = {
        "NV_VARIANT_PROVIDER_FORCE_CUDA_DRIVER_VERSION": driver,
        "NV_VARIANT_PROVIDER_FORCE_SM_ARCH": gpu,
    }
    for version in ("13.0.1", "13.2.1"):
        wheels.make_wheel(tmp_path / "links", "nvidia_cuda_runtime", version, {})
    sources = [source.format(dist), f"--find-links={tmp_path / 'links'}"]
    sources += ["--no-index"] if "links" in source else []
    environment = wheels.Environment(tmp_path / "venv")
    environment.uv("install", "--preview-features=wheel-variants", *sources, "either", env=faked)
    installed = environment.site_packages / FILE
    assert (
        "".join(json.loads(installed.read_text())["variants"] if installed.exists() else [])
        == label
    )
    assert bool(list(environment.site_packages.glob("nvidia_cuda_runtime-*"))) == bool(label)


@pytest.mark.parametrize("gpu", ["8.6", "9.0", "12.1"])
def test_uv_takes_ptx_for_a_gpu_of_a_later_major(tmp_path, gpu):
    program("dist", [WHEELS[""], WHEELS["ptx"]], tmp_path)
    wheels.make_wheel(tmp_path, "nvidia_cuda_runtime", "13.0.1", {})
    environment = wheels.Environment(tmp_path / "venv")
    install_variant(environment, tmp_path, "either", gpu)
    assert '"ptx"' in (environment.site_packages / FILE).read_text()


def install_variant(environment, folder, name, gpu):
    faked = {
        "NV_VARIANT_PROVIDER_FORCE_CUDA_DRIVER_VERSION": "13.0",
        "NV_VARIANT_PROVIDER_FORCE_SM_ARCH": gpu,
    }
    options = ["--preview-features=wheel-variants", "--no-index", f"--find-links={folder}"]
    environment.uv("install", *options, name, env=faked)


def test_a_requirement_may_depend_on_the_variant(tmp_path):
    plain, variant = sorted(runfiles.files("marked"), key=lambda path: len(path.name))
    assert passes(report(plain)) and passes(report(variant))
    program("dist", [plain, variant], tmp_path)
    for name in ("fast", "gpu", "slow", "nvidia_cuda_runtime"):
        wheels.make_wheel(tmp_path, name, "13.0.1", {f"{name}.py": ""})
    with_uv, with_pip = (wheels.Environment(tmp_path / name) for name in ("uv", "pip"))
    install_variant(with_uv, tmp_path, "marked", "9.0")
    with_pip.install(plain, find_links=[tmp_path / "x"])
    found = [sorted(p.stem for p in e.site_packages.glob("*.py")) for e in (with_uv, with_pip)]
    assert found == [["fast", "gpu", "nvidia_cuda_runtime"], ["slow"]]


def test_the_audit_takes_such_a_marker_in_a_variant_and_pip_refuses_it_in_a_plain_wheel(tmp_path):
    metadata = 'Requires-Dist: fast; variant_label == "cu130"\n'
    wheel = wheels.make_wheel(tmp_path, "demo", "1", {}, metadata=metadata)
    assert (
        wheels.Environment(tmp_path / "venv")
        .pip("install", "--no-index", wheel, check=False)
        .returncode
    )
    assert "pip refuses the wheel" in only(report(wheel), "archive", "warning")
    other = wheels.make_wheel(
        tmp_path, "other", "1", {}, metadata='Requires-Dist: a; os_name != ""\n'
    )
    assert passes(report(other))
    assert passes(report(changed(tmp_path, "cu130", lambda _: None, metadata)))


@pytest.mark.parametrize("source", ["--find-links={}", "--index-url=file://{}/simple"])
def test_pip_installs_the_plain_wheel(dist, tmp_path, source):
    environment = wheels.Environment(tmp_path)
    no_index = ["--no-index"] if "links" in source else []
    environment.pip("install", *no_index, source.format(dist), "either")
    assert environment.evaluate("from plain import _either", "_either.value()") == 0


def test_dist_refuses_one_label_with_two_meanings(dist, tmp_path):
    def change(described):
        described["variants"]["cu130"]["nvidia"]["sm_arch"] = ["80_real"]

    other = rewritten("retag", changed(tmp_path, "cu130", change), tmp_path / "b", "--build-tag=2")
    result = program("dist", [other], dist, check=False)
    assert "they have different properties for the label cu130" in result.stderr
    assert not (dist / other.name).exists()


@pytest.mark.parametrize("command", [["retag"], ["repair", "--layout=cuda13"]])
def test_a_rewrite_keeps_the_label(tmp_path, command):
    wheel = WHEELS["cu130_blackwell"]
    options = [*command[1:], "--build-tag=7", "--name=other", "--version-suffix=rc1"]
    new = rewritten(command[0], wheel, tmp_path, *options)
    assert new.name == wheel.name.replace("either-1-", "other-1rc1-7-")
    assert document(new) == document(wheel)
    assert report(new)["findings"] == []
    assert "variant.json" in mlwheel("diff", wheel, WHEELS["cu130"], check=False).stdout


def test_the_rule_that_repairs_keeps_it_too():
    assert runfiles.file("repaired").name.endswith("_x86_64-cu130.whl")
    assert runfiles.file("repaired").name.startswith("bundled-1-7-")
    assert document(runfiles.file("repaired"))["variants"]["cu130"]["nvidia"]["sm_arch"]


@pytest.mark.parametrize("ending", ["cu131", "cu130 (1)", "CU130", "cu130-1"])
def test_another_label_in_the_name_is_answered_with_the_right_one(tmp_path, ending):
    copy = shutil.copy(WHEELS["cu130"], tmp_path / f"{WHEELS[''].stem}-{ending}.whl")
    assert f"Rename it to {WHEELS['cu130'].name}," in refusal("retag", copy, "-o", tmp_path / "o")


def test_a_name_without_its_label_is_a_warning(tmp_path):
    copy = shutil.copy(WHEELS["cu130"], tmp_path / WHEELS[""].name)
    assert "Put -cu130 before .whl" in only(report(copy), "variant", "warning")


def test_pypi_takes_no_variant():
    assert "PyPI refuses a wheel variant" in only(report(WHEELS["cu130"], "--pypi"), "pypi")


def test_stated_properties_are_proved():
    wheel = runfiles.file("claims_too_much")
    assert document(wheel)["default-priorities"] == {"namespace": ["x86_64", "nvidia"]}
    assert document(wheel)["providers"]["x86_64"] == {
        "requires": ["provider-variant-x86-64>=0.0.1"]
    }
    VariantsJson(document(wheel))
    architecture, driver = (finding["message"] for finding in report(wheel)["findings"])
    assert "no file has code for sm_120. The variant claims sm_arch :: 120_real" in architecture
    assert "needs a driver for CUDA 13.0, since it links to libcudart.so.13" in driver


def test_newer_ptx_needs_a_newer_driver(tmp_path):
    wheel = runfiles.file("new_ptx")
    assert "needs a driver for CUDA 13.2, since it has PTX 9.2" in only(report(wheel), "variant")


@pytest.mark.parametrize(
    ("label", "change", "message"),
    [
        ("null", lambda d: None, "null is the label of the variant without properties"),
        ("a", lambda d: d["variants"].update(a={}), "null is the label of the variant without"),
        (
            "a",
            lambda d: d["default-priorities"].update(namespace=["b"]),
            "uses the namespace nvidia",
        ),
        ("a", lambda d: d["variants"]["a"]["nvidia"].update(sm_arch=["90"]), "like 90_real"),
    ],
)
def test_metadata_that_breaks_the_pep(tmp_path, label, change, message):
    assert message in only(report(changed(tmp_path, label, change)), "variant")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _: "{", "it is not the JSON of PEP 825"),
        (lambda _: "[" * 100_000, "it is not the JSON of PEP 825"),
        (lambda d: d.clear(), "it has no key 'default-priorities'"),
        (lambda d: d["variants"].update(b={}), "it describes 2 variants"),
        (lambda d: d["variants"]["a"]["nvidia"].update(sm_arch="90_real"), "is not a list"),
    ],
)
def test_metadata_that_cannot_be_read(tmp_path, change, message):
    line = refusal("retag", changed(tmp_path, "a", change), "-o", tmp_path / "out")
    assert f"{FILE}: " in line
    assert message in line


def test_metadata_with_a_byte_order_mark_is_the_same(tmp_path):
    assert passes(report(changed(tmp_path, "a", lambda d: "\ufeff" + json.dumps(d) + "\r\n")))
