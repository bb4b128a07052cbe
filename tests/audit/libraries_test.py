"""`needed`, `dlopen` and `sibling-requirement`, with the loader as the judge."""

import pytest

from tests.audit.auditing import Tree, only, passes, report
from tests.support import binaries, wheels
from tests.support.command import rewritten

RPATH = "-Wl,--disable-new-dtags"
RUNPATH = "-Wl,--enable-new-dtags"
OPENER = '#include <dlfcn.h>\nint answer(void) { return !!dlopen("%s", RTLD_NOW); }'


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def repaired(wheel, *options):
    return rewritten("repair", wheel, wheel.parent / "repaired", *options)


@pytest.mark.parametrize(
    ("outer", "middle", "needs_both"),
    [
        ([RPATH, "-Wl,-rpath,$ORIGIN/lib"], [], False),
        ([RUNPATH, "-Wl,-rpath,$ORIGIN/lib"], [], False),
        ([RUNPATH, "-Wl,-rpath,$ORIGIN/lib"], [], True),
        ([RUNPATH, "-Wl,-rpath,${ORIGIN}/lib/"], ["-Wl,-rpath,$ORIGIN"], False),
        ([RPATH, "-Wl,-rpath,$ORIGIN/lib"], [RUNPATH, "-Wl,-rpath,$ORIGIN/other"], False),
        ([RPATH, "-Wl,-rpath,$ORIGIN/missing/../lib"], [], False),
        ([RPATH, "-Wl,-rpath,$ORIGIN/lib/../lib"], [], False),
        ([], [], False),
    ],
)
def test_the_verdict_is_the_loader_s(tree, outer, middle, needs_both):
    inner = tree.library("p/lib/libinner.so")
    library = tree.library("p/lib/libmiddle.so", "", inner, *middle)
    source = "int answer(void) { return 42; }"
    needed = [library, inner] if needs_both else [library]
    first = tree.library("p/libouter.so", source, *needed, *outer)
    wheel = tree.wheel()
    findings = report(wheel)["findings"]
    assert (binaries.load(first, check=False) == "42") == (not findings)
    for finding in findings:
        assert finding["check"] == "needed"
        assert "does not lead to the wheel's p/lib/lib" in finding["message"]
    assert passes(report(repaired(wheel)))


@pytest.mark.parametrize("shipped", ["V1", "V2"])
def test_a_bundled_library_must_have_the_symbol_version(tree, tmp_path, shipped):
    def versioned(make, name, version):
        script = tmp_path / version
        script.write_text(f"{version} {{ global: k; }};")
        return make(name, "int k(void) { return 42; }", f"-Wl,--version-script={script}")

    versioned(tree.library, "p/libk.so", shipped)
    linked = versioned(tree.outside, "libk.so", "V2")
    source = "int k(void); int answer(void) { return k(); }"
    first = tree.library("p/liba.so", source, linked, "-Wl,-rpath,$ORIGIN")
    if shipped == "V2":
        assert binaries.load(first) == "42"
        assert passes(tree.audit())
    else:
        assert binaries.load(first, check=False) != "42"
        assert "V2 of libk.so, which the wheel's p/libk.so lacks" in only(tree.audit(), "needed")


def test_a_library_from_nowhere_until_it_is_provided(tree):
    tree.library("p/liba.so", "", tree.outside("libcuda.so.1"), "-lm")
    found = tree.audit(tag="py3-none-manylinux_2_28_x86_64")
    assert "p/liba.so: it needs libcuda.so.1, which is neither in" in only(found, "needed")
    assert found["lowest_platform_tag"] == "linux_x86_64"
    found = tree.audit("--provided=libcuda.so*")
    assert passes(found)
    assert found["lowest_platform_tag"].startswith("manylinux_2_")


def test_torch_provides_its_libraries_to_a_wheel_that_requires_it(tree):
    tree.library("p/liba.so", "", tree.outside("libtorch_cpu.so"))
    assert "Make the wheel require torch. If users" in only(tree.audit(), "needed")
    assert passes(tree.audit(requires=["torch"]))
    message = only(tree.audit("--layout=torch", requires=["torchvision"]), "sibling-requirement")
    assert "uses libtorch_cpu.so, and no requirement or extra has torch" in message
    wheel = tree.wheel(requires=["Torch>=2"])
    assert passes(report(wheel, "--layout=torch"))
    assert wheels.package_files(repaired(wheel, "--layout=torch")) == ["p/liba.so"]


def test_a_sibling_must_be_on_the_search_path(tree):
    tree.library("p/liba.so", "", tree.outside("libcudart.so.12"))
    wheel = tree.wheel(requires=["nvidia_cuda_runtime_cu12; extra == 'gpu'"])
    message = only(report(wheel, "--layout=cuda12"), "needed")
    assert "does not lead to nvidia/cuda_runtime/lib" in message
    assert passes(report(repaired(wheel, "--layout=cuda12"), "--layout=cuda12"))


def test_a_layout_does_not_provide_another_major_version(tree):
    tree.library("p/liba.so", "", tree.outside("libcudart.so.13"))
    wheel = repaired(tree.wheel(requires=["cuda-toolkit[cudart]"]), "--add-runpath=nvidia/cu13/lib")
    assert "libcudart.so.13" in only(report(wheel, "--layout=cuda12"), "needed")
    assert passes(report(wheel, "--layout=cuda13"))


def test_a_layout_that_nothing_requires_is_a_warning(tree):
    tree.library("p/liba.so")
    assert "drop the layout" in only(tree.audit("--layout=rocm"), "sibling-requirement", "warning")


@pytest.mark.parametrize(
    ("layout", "name", "package"),
    [
        ("cuda12", "libcusolver.so.11", "nvidia-cusolver-cu12"),
        ("cuda13", "libnccl.so", "nvidia-nccl-cu13"),
        ("rocm", "libMIOpen.so.1", "rocm-sdk-libraries-gfx1151"),
    ],
)
def test_a_file_that_opens_a_library_must_reach_it(tree, layout, name, package):
    tree.library("a/b/c/libopens.so", OPENER % name)
    tree.library("a/libmentions.so", f'const char *answer(void) {{ return "{name}"; }}')
    wheel, option = tree.wheel(requires=[package]), f"--layout={layout}"
    for options in ([], [option]):
        assert f"libopens.so: it opens {name} with dlopen" in only(
            report(wheel, *options), "dlopen"
        )
    assert passes(report(wheel, f"--provided={name}"))
    assert passes(report(repaired(wheel, option), option))


def test_a_script_is_resolved_from_where_it_is_installed(tree):
    library = tree.library("demo-1.0.data/data/lib/libx.so")
    program = tree.root / "demo-1.0.data/scripts/tool"
    binaries.compile_c(program, "int main() {}", library, "-Wl,-rpath,$ORIGIN/../data/lib")
    assert "it needs libx.so" in only(tree.audit(), "needed")
    binaries.compile_c(program, "int main() {}", library, "-Wl,-rpath,$ORIGIN/../lib")
    assert passes(tree.audit())


def test_dlopen_must_reach_the_version_that_it_names(tree):
    requires = ["nvidia-cublas-cu12; extra == 'a'", "nvidia-cublas; extra == 'b'"]
    tree.library("p/liba.so", OPENER % "libcublas.so.13", "-Wl,-rpath,$ORIGIN/../nvidia/cu13/lib")
    assert passes(tree.audit(requires=requires))
    tree.library("p/liba.so", OPENER % "libcublas.so.13", "-Wl,-rpath,$ORIGIN/../nvidia/cublas/lib")
    assert "does not lead to nvidia/cu13/lib" in only(tree.audit(requires=requires), "dlopen")
    found = tree.audit("--layout=cuda12", requires=requires[:1])
    assert "the layout cuda12 has another version" in only(found, "dlopen", "warning")


def test_a_bundled_copy_serves_dlopen_only_if_it_is_reached(tree):
    tree.library("p/lib/libcublas.so.13")
    for flags in ([], ["-Wl,-rpath,$ORIGIN/lib"]):
        opener = tree.library("p/liba.so", OPENER % "libcublas.so.13", *flags)
        findings = tree.audit("--layout=cuda13", requires=["nvidia-cublas"])["findings"]
        assert (binaries.load(opener), len(findings)) == (("1", 0) if flags else ("0", 1))


def test_a_gpu_driver_in_the_wheel_would_hide_the_user_s(tree):
    stub = tree.library("p/stubs/libcuda.so.1")
    tree.library("p/liba.so", "", stub, "-Wl,-rpath,$ORIGIN/stubs")
    assert "hides the user's GPU driver" in only(tree.audit("--provided=libcuda.so.1"), "needed")


def using_cuda(tree, *symbols, others=()):
    calls = "".join(
        f"void {name}(void); void f{n}(void) {{ {name}(); }}" for n, name in enumerate(symbols)
    )
    libraries = [tree.outside(name) for name in ("libcudart.so.13", *others)]
    tree.library("p/liba.so", calls, *libraries, "-Wl,-rpath,$ORIGIN/../nvidia/cu13/lib")


@pytest.mark.parametrize(
    ("symbol", "others", "cause"),
    [
        ("__cudaRegisterLinkedBinary_1a2b_k_cu", [], "(-rdc), and no device link"),
        ("__cudaRegisterLinkedBinary_1a2b_k_cu", ["libvendor.so"], "(-rdc), and no device link"),
        ("launch_kernel", [], "it uses launch_kernel, which nothing"),
    ],
)
def test_what_nvidia_s_libraries_cannot_define(tree, symbol, others, cause):
    using_cuda(tree, "cudaMalloc", "__cudaRegisterFatBinary", symbol, others=others)
    found = tree.audit("--provided=libvendor.so", requires=["nvidia-cuda-runtime"])
    assert cause in only(found, "undefined-symbols")


@pytest.mark.parametrize(
    ("requires", "severity"),
    [
        (["nvidia-cuda-runtime==13.0.96"], "error"),
        (["cuda-toolkit[cudart]==13.0.*"], "error"),
        (["cuda-toolkit[cudart]==13.2.0"], None),
        (['nvidia-cuda-runtime==13.0.*; python_version < "3"', "nvidia-cuda-runtime>=13.3"], None),
        (["nvidia-cuda-runtime>=13,<14", "torch"], "warning"),
        (["nvidia-cuda-runtime>=13.2.51", "torch"], None),
    ],
)
def test_a_symbol_of_a_later_cuda_minor(tree, requires, severity):
    using_cuda(tree, "cudaMalloc", "cudaFuncGetParamCount")
    found = tree.audit(requires=requires)
    if severity:
        assert "from nvidia-cuda-runtime 13.2.51 on" in only(found, "sibling-requirement", severity)
    else:
        assert passes(found)


def test_only_the_driver_s_own_names_are_the_driver(tree):
    for name, count in (("libnvidia-container.so.1", 0), ("libnvidia-ml.so.1", 1)):
        tree.library("p/liba.so", "", tree.library(f"p/{name}"), "-Wl,-rpath,$ORIGIN")
        assert len(tree.audit()["findings"]) == count


@pytest.mark.parametrize(
    ("marker", "is_installed"),
    [
        ('extra == "test"', False),
        ('sys_platform == "darwin"', False),
        ('platform_machine != "extra-large"', True),
        ('extra == "test" or python_version >= "3.10"', True),
    ],
)
def test_only_a_torch_that_gets_installed_provides_libgomp(tree, marker, is_installed):
    tree.library("p/liba.so", "", tree.outside("libgomp.so.1"))
    assert (tree.audit(requires=[f"torch; {marker}"])["findings"] == []) == is_installed
