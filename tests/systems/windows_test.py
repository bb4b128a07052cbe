"""The command on wheels for Windows. wine_test loads them."""

import ast
import json
import re
from resource import RLIMIT_DATA, setrlimit

import pytest

from tests.audit.auditing import only, passes, report
from tests.support import wheels
from tests.support.command import mlwheel, refusal, rewritten
from tests.systems.making import ANSWER, TWICE, WINDOWS, Tree, imported, module, tool


@pytest.fixture
def tree(tmp_path):
    made = Tree(tmp_path)
    made.write("demo/__init__.py", "from demo._core import value\n")
    return made


def bundled(tree, *options):
    (tree.folder / "outside").mkdir(exist_ok=True)
    options = "--bundle", f"--library-path={tree.folder}/outside", *options
    wheel = rewritten("repair", tree.wheel(WINDOWS), tree.folder / "out", *options)
    wheels.validate(wheel)
    return wheel, wheels.unpack(wheel, tree.folder / "site")


@pytest.mark.parametrize(
    "dll", ["KERNEL32.dll", "api-ms-win-crt-math-l1-1-0.dll", "VCRUNTIME140.dll"]
)
def test_what_windows_and_python_have_is_found(tree, dll):
    tree.pyd("demo/_core.pyd", dll)
    assert passes(tree.audit(tag=WINDOWS))


def test_a_missing_dll_is_an_error_unless_someone_provides_it(tree):
    tree.pyd("demo/_core.pyd", "c10.dll")
    assert "it needs c10.dll, which is neither" in only(tree.audit(tag=WINDOWS), "needed")
    assert passes(tree.audit("--provided=C10.*", tag=WINDOWS))
    assert passes(tree.audit(tag=WINDOWS, requires=["torch"]))
    tree.dll("demo/C10.DLL")
    assert passes(tree.audit(tag=WINDOWS))


def test_visual_c_s_runtime_is_a_warning_and_need_not_be_found(tree):
    tree.pyd("demo/_core.pyd", "MSVCP140.dll")
    assert "redistributable" in only(tree.audit(tag=WINDOWS), "needed", "warning")
    printed = mlwheel("repair", tree.wheel(WINDOWS), "--bundle", "-o", tree.folder / "out").stdout
    assert "left MSVCP140.dll to Visual C++'s redistributable" in printed


def test_a_dll_in_another_folder_needs_code_which_a_repair_adds_once(tree):
    tree.pyd("demo/_core.pyd")
    tree.dll("demo/lib/answer.dll")
    assert "does not lead to the wheel's demo/lib/answer.dll" in only(
        tree.audit(tag=WINDOWS), "needed"
    )
    once = rewritten("repair", tree.wheel(WINDOWS), tree.folder / "once", "--layout=torch")
    assert passes(report(once))
    twice = rewritten("repair", once, tree.folder / "twice", "--layout=torch")
    assert twice.read_bytes() == once.read_bytes()


@pytest.mark.parametrize(
    ("code", "severity"),
    [
        ('# os.add_dll_directory(os.path.join(here, "bin"))', "error"),
        ('os.add_dll_directory("C:/CUDA/bin")', "error"),
        ('os.add_dll_directory(os.path.join(os.environ["CUDA_PATH"], "bin"))', "warning"),
        ('os.add_dll_directory(os.path.join(os.path.dirname(__file__), "bin"))', None),
        (
            'for d in ["lib", "bin"]: os.add_dll_directory(Path(__file__).resolve().parent / d)',
            None,
        ),
    ],
)
def test_a_folder_is_searched_if_the_code_s_own_value_is_that_folder(tree, code, severity):
    tree.write("demo/__init__.py", code)
    tree.pyd("demo/_core.pyd")
    tree.dll("demo/bin/answer.dll")
    found = tree.audit(tag=WINDOWS)
    assert [finding["severity"] for finding in found["findings"]] == list(filter(None, [severity]))
    after = rewritten("repair", tree.wheel(WINDOWS), tree.folder / "out")
    assert passes(report(after))
    new = (wheels.unpack(after, tree.folder / "site") / "demo/__init__.py").read_text()
    assert (new == code) == (severity is None)


@pytest.mark.parametrize("name", ["__init__.py", "table.py"])
def test_a_huge_python_file_is_not_held_in_memory(tree, name):
    tree.pyd("demo/_core.pyd")
    tree.dll("demo/bin/answer.dll")
    tree.write("demo/__init__.py")
    tree.write(f"demo/{name}", "add_dll_directory = 1\n" * 19_000_000)
    wheel = tree.wheel(WINDOWS)
    options = {"check": False, "preexec_fn": lambda: setrlimit(RLIMIT_DATA, (500 << 20,) * 2)}
    assert "does not lead to the wheel's" in mlwheel("audit", wheel, **options).stdout
    result = mlwheel("repair", wheel, "-o", tree.folder / "out", **options)
    assert "the limit is" in result.stderr if name == "__init__.py" else not result.returncode


def test_unrelated_code_hides_nothing_and_two_copies_need_a_choice(tree):
    tree.write("demo/other.py", 'ctypes.WinDLL("kernel32"); "lib"')
    tree.pyd("demo/inner/_core.pyd")
    tree.dll("demo/lib/answer.dll")
    tree.dll("demo/answer.dll", ANSWER.replace("42", "43"))
    assert "does not lead to the wheel's" in only(tree.audit(tag=WINDOWS), "needed")
    message = refusal("repair", tree.wheel(WINDOWS), "-o", tree.folder / "out")
    assert "the wheel has different ones in demo and demo/lib" in message
    chosen = rewritten("repair", tree.wheel(WINDOWS), tree.folder / "out", "--add-runpath=demo")
    assert passes(report(chosen))


def test_a_program_gets_all_that_it_loads_beside_it(tree):
    tree.dll("demo/bin/twice.dll", TWICE, {"answer.dll": "answer"})
    program = tree.dll(
        "demo/bin/tool.exe",
        "int twice(void); API int f(void) { return twice(); }",
        {"twice.dll": "twice"},
    )
    content = bytearray(program.read_bytes())
    # The flag that makes it a DLL.
    content[content.index(b"PE\0\0") + 23] &= ~0x20
    program.write_bytes(content)
    tree.dll("../outside/answer.dll")
    site = bundled(tree)[1]
    assert [path.parent for path in site.rglob("answer-*")] == [site / "demo/bin"]


@pytest.mark.parametrize(
    ("name", "python", "tag", "is_right"),
    [
        ("_core.pyd", "python312.dll", "cp311-cp311", False),
        ("_core.pyd", "python311.dll", "cp311-abi3", False),
        ("_core.pyd", "python311.dll", "py3-none", False),
        ("_core.pyd", "python311_d.dll", "cp311-cp311", False),
        ("_core.pyd", "python313.dll", "cp313-cp313t", False),
        ("_core.cp312-win_amd64.pyd", "python312.dll", "cp311-cp311", False),
        ("_core.cp311-win32.pyd", "python311.dll", "cp311-cp311", False),
        ("_core.pyd", "python3.dll", "cp39-abi3", True),
        ("_core.cp313t-win_amd64.pyd", "python313t.dll", "cp313-cp313t", True),
    ],
)
def test_the_python_dll_and_the_suffix_must_suit_the_tag(tree, name, python, tag, is_right):
    tree.pyd(f"demo/{name}", "kernel32.dll", python=python)
    found = tree.audit(tag=f"{tag}-win_amd64")
    errors = [one["check"] for one in found["findings"] if one["severity"] == "error"]
    assert passes(found) if is_right else errors == ["python-abi"]


def test_the_cpu_and_the_entry_point(tree):
    tree.pyd("demo/_core.pyd", "kernel32.dll", cpu="aarch64")
    assert "for arm64, and the wheel is tagged win_amd64" in only(
        tree.audit(tag=WINDOWS), "platform-tag"
    )
    assert passes(tree.audit(tag="cp311-cp311-win_arm64"))
    assert "cannot be win_amd64" in refusal(
        "repair", tree.wheel(WINDOWS), "-o", tree.folder / "out"
    )
    imports = {"python3.dll": "PyModule_Create2 PyModule_AddIntConstant", "user32.dll": "answer"}
    tree.dll("demo/_core.pyd", module("other"), imports)
    assert "does not export PyInit__core" in only(tree.audit(tag=WINDOWS), "exports")
    tree.write("demo/_core.pyd", "version https://git-lfs")
    assert "is not a shared library for Windows" in only(tree.audit(tag=WINDOWS), "exports")


@pytest.mark.parametrize(
    "name", ["demo/aux.py", "demo/CON/x", "demo/a?.txt", "demo/a./x", "demo/__INIT__.py", "DEMO"]
)
def test_names_that_windows_reserves_or_merges(tree, name):
    tree.write(name, "other")
    tree.write("demo/console.py")
    assert "Windows" in only(tree.audit(tag="py3-none-win_amd64"), "archive")


def test_bundling_follows_needs_renames_and_lists_them(tree):
    tree.pyd("demo/_core.pyd", "TWICE.dll", function="twice")
    tree.dll("../outside/twice.dll", TWICE, {"answer.dll": "answer"})
    tree.dll("../outside/answer.dll")
    wheel, site = bundled(tree)
    answer, twice = sorted(path.name for path in site.glob("demo.libs/*"))
    assert imported(site / "demo/_core.pyd") == ["python311.dll", twice]
    assert imported(site / "demo.libs" / twice) == [answer]
    assert f"demo.libs/{answer}" in next(site.glob("*/sboms/*")).read_text()
    assert passes(report(wheel))
    assert f"+ NEEDED {twice}" in mlwheel("diff", tree.wheel(WINDOWS), wheel).stdout
    again = rewritten("repair", wheel, tree.folder / "again", "--bundle")
    assert again.read_bytes() == wheel.read_bytes()


def test_a_delay_loaded_dll_may_be_missing_and_is_renamed_if_it_is_not(tree):
    source = module() + "void *__delayLoadHelper2(void) { return 0; }"
    imports = {"python3.dll": "PyModule_Create2 PyModule_AddIntConstant", "answer.dll": "answer"}
    tree.dll("demo/_core.pyd", source, imports, "/delayload:answer.dll")
    assert passes(tree.audit(tag=WINDOWS))
    tree.dll("../outside/answer.dll")
    _, site = bundled(tree)
    assert imported(site / "demo/_core.pyd")[1:] == [p.name for p in site.glob("demo.libs/*")]


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b'\xef\xbb\xbf"""Doc."""\r\nfrom __future__ import annotations\r\nx = 1',
        b'# coding: latin-1\n"""\xe9\n"""',
        b"@staticmethod\ndef f(): pass\n",
    ],
)
def test_the_added_code_leaves_a_package_s_own_intact(tree, text):
    tree.write("demo/__init__.py", text)
    tree.pyd("demo/_core.pyd")
    tree.dll("../outside/answer.dll")
    new = (bundled(tree)[1] / "demo/__init__.py").read_bytes()
    exec(compile(new, "__init__.py", "exec"), {"__file__": "__init__.py"})
    kept = [ast.dump(node) for node in ast.parse(new).body if "_find_dlls" not in ast.dump(node)]
    assert kept == [ast.dump(node) for node in ast.parse(text).body]
    assert ast.get_docstring(ast.parse(new)) == ast.get_docstring(ast.parse(text))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--bundle"], "demo/_core.pyd needs answer.dll, and none was found for x86_64"),
        (["--add-needed=a.dll"], "it is for Windows, where --add-needed does not work"),
        (["--remove-needed=a.dll"], "--remove-needed does not work"),
        (["--only=x"], "no dynamic native file has a path that matches 'x'"),
        (["--replace-needed=ANSWER.dll=é.dll"], "is not ASCII"),
        (["--platform-tag=any"], "cannot be tagged `any`"),
    ],
)
def test_refusals(tree, options, cause):
    tree.pyd("demo/_core.pyd")
    tree.dll("../outside/answer.dll", ANSWER, cpu="aarch64")
    variables = {"PATH": str(tree.folder / "outside")}
    assert cause in refusal(
        "repair", tree.wheel(WINDOWS), "-o", tree.folder / "out", *options, env=variables
    )
    assert not (tree.folder / "out").exists()


def test_a_dll_that_exports_forward_to_is_followed_and_keeps_its_name(tree):
    tree.pyd("demo/_core.pyd", "front.dll")
    tree.dll("demo/front.dll", "", (), "/export:answer=back.answer")
    assert "demo/front.dll: it needs back.dll" in only(tree.audit(tag=WINDOWS), "needed")
    start = "repair", tree.wheel(WINDOWS), "-o", tree.folder / "out"
    assert "its exports forward to back.dll" in refusal(*start, "--replace-needed=back.dll=b.dll")
    tree.dll("demo/back.dll", ANSWER.replace("answer", "other"))
    assert "demo/back.dll does not export" in only(tree.audit(tag=WINDOWS), "undefined-symbols")
    (tree.root / "demo/back.dll").unlink()
    tree.dll("../outside/back.dll")
    wheel, site = bundled(tree)
    assert passes(report(wheel))
    assert [path.name for path in site.glob("demo.libs/*")] == ["back.dll"]


def test_code_in_a_file_that_a_compiled_one_hides_leads_nowhere(tree):
    tree.write("demo/__init__.py", 'os.add_dll_directory(os.path.dirname(__file__) + "/bin")')
    tree.pyd("demo/__init__.cp311-win_amd64.pyd", module_name="demo")
    tree.dll("demo/bin/answer.dll")
    assert "does not lead to the wheel's" in only(tree.audit(tag=WINDOWS), "needed")


@pytest.mark.parametrize(
    ("flags", "folder", "is_found"),
    [(0x800, "", False), (0x900, "", True), (0x900, "bin/", False), (0x1000, "bin/", True)],
)
def test_load_flags_narrow_the_search_until_a_repair_clears_them(tree, flags, folder, is_found):
    tree.write("demo/__init__.py", 'os.add_dll_directory(os.path.dirname(__file__) + "/bin")')
    assert load_flags(tree.pyd("demo/_core.pyd", load_flags=flags)) == flags
    tree.dll(f"demo/{folder}answer.dll")
    found = tree.audit(tag=WINDOWS)
    assert passes(found) if is_found else f"/DEPENDENTLOADFLAG:{flags:#x}" in only(found, "needed")
    wheel, site = bundled(tree)
    assert passes(report(wheel))
    assert load_flags(site / "demo/_core.pyd") == (flags if is_found else 0)


def load_flags(path):
    text = tool("llvm-readobj", "--coff-load-config", path)
    return int(re.search(r"DependentLoadFlags: (\w+)", text)[1], 16)


def linked_by(path, minor):
    content = bytearray(path.read_bytes())
    content[content.index(b"PE\0\0") + 27] = minor
    path.write_bytes(content)


def test_visual_c_s_runtime_must_be_from_14_40_if_the_code_is(tree):
    linked_by(tree.pyd("demo/_core.pyd", "msvcp140.dll"), 44)
    linked_by(old := tree.dll("../old/msvcp140.dll"), 29)
    linked_by(new := tree.dll("../outside/msvcp140.dll"), 40)
    start = "repair", tree.wheel(WINDOWS), "--bundle", "-o", tree.folder / "out"
    message = refusal(*start, env={"PATH": f"{old.parent}:{new.parent}"})
    assert f"needs version 14.40 of msvcp140.dll, which {old} lacks" in message
    assert passes(report(bundled(tree)[0]))
    tree.write("demo/msvcp140.dll", old.read_bytes())
    assert "needs version 14.40 of msvcp140.dll" in only(tree.audit(tag=WINDOWS), "needed")


@pytest.mark.parametrize("name", ["sfc.dll", "LOADPERF.dll", "aclui.dll", "query.dll", "rare.dll"])
def test_nothing_of_windows_own_is_bundled(tree, name):
    (script := tree.folder / "version.rc").write_text("""
        1 VERSIONINFO { BLOCK "StringFileInfo" { BLOCK "040904B0" {
            VALUE "ProductName", L"Microsoft\\x00ae Windows\\x00ae Operating System" } } }
    """)
    tool("llvm-rc", "-no-preprocess", "-fo", version := tree.folder / "version.res", "--", script)
    tree.pyd("demo/_core.pyd", name)
    folder = tree.dll(f"../System32/{name}", ANSWER, (), version).parent
    variables = {"PATH": str(folder)}
    mlwheel("repair", tree.wheel(WINDOWS), "--bundle", "-o", tree.folder / "out", env=variables)
    (wheel,) = (tree.folder / "out").iterdir()
    assert sorted(wheels.package_files(wheel)) == ["demo/__init__.py", "demo/_core.pyd"]
    assert name == "rare.dll" or passes(report(wheel))


def test_a_package_for_a_newer_python_gets_the_code(tree):
    tree.write("demo/__init__.py", "type X = int\n")
    tree.pyd("demo/_core.pyd", python="python312.dll")
    tree.dll("demo/bin/answer.dll")
    wheel = rewritten("repair", tree.wheel("cp312-cp312-win_amd64"), tree.folder / "out")
    text = (wheels.unpack(wheel, tree.folder / "site") / "demo/__init__.py").read_text()
    assert "'./bin'" in text and text.endswith("type X = int\n")
    assert passes(report(wheel))
    assert rewritten("repair", wheel, tree.folder / "again").read_bytes() == wheel.read_bytes()


def test_a_symbol_that_is_imported_by_its_number(tree):
    tree.pyd("demo/_core.pyd", function="answer", spelt="answer @7 NONAME")
    tree.dll("demo/answer.dll", "int answer(void) { return 1; }", (), "/export:answer,@7,NONAME")
    assert passes(tree.audit(tag=WINDOWS))
    tree.dll("demo/answer.dll", "int answer(void) { return 1; }", (), "/export:answer,@8,NONAME")
    assert "it uses #7, which" in only(tree.audit(tag=WINDOWS), "undefined-symbols")


def test_nvidia_s_packages_have_their_own_folders_here(tree):
    tree.pyd("demo/_core.pyd", "cudart64_12.dll")
    requires = ["nvidia-cuda-runtime-cu12"]
    found = tree.audit(tag=WINDOWS, requires=requires)
    assert "does not lead to nvidia/cuda_runtime/bin" in only(found, "needed")
    for option in ("--bundle", "--layout=cuda12"):
        wheel = tree.wheel(WINDOWS, requires)
        assert passes(report(rewritten("repair", wheel, tree.folder / option[2:8], option)))


def test_each_user_of_a_bundled_runtime_counts(tree):
    imports = {"python3.dll": "PyModule_Create2 PyModule_AddIntConstant", "msvcp140.dll": "answer"}
    source = module() + "int twice(void); API int more(void) { return twice(); }"
    linked_by(tree.dll("demo/_core.pyd", source, imports | {"twice.dll": "twice"}), 29)
    linked_by(tree.dll("../outside/twice.dll", TWICE, {"msvcp140.dll": "answer"}), 40)
    linked_by(tree.dll("../outside/msvcp140.dll"), 29)
    options = "--bundle", f"--library-path={tree.folder}/outside", "-o", tree.folder / "out"
    assert "twice.dll needs version 14.40" in refusal("repair", tree.wheel(WINDOWS), *options)


def test_a_dll_on_path_does_not_contest_the_wheel_s_own(tree):
    tree.pyd("demo/_core.pyd")
    tree.dll("demo/lib/answer.dll")
    variables = {"PATH": str(tree.dll("../other/answer.dll", ANSWER.replace("42", "1")).parent)}
    mlwheel("repair", tree.wheel(WINDOWS), "--bundle", "-o", tree.folder / "out", env=variables)
    (wheel,) = (tree.folder / "out").iterdir()
    assert passes(report(wheel))
    assert len(wheels.package_files(wheel)) == 3


def test_a_folder_that_is_added_too_late_is_added_again(tree):
    late = 'os.add_dll_directory(os.path.dirname(__file__) + "/bin")'
    tree.write("demo/__init__.py", f"import os\nfrom . import _core\n{late}")
    tree.pyd("demo/_core.pyd")
    tree.dll("demo/bin/answer.dll")
    assert "'./bin'" in (bundled(tree)[1] / "demo/__init__.py").read_text()


def test_a_name_that_starts_as_torch_s_do_is_bundled(tree):
    tree.pyd("demo/_core.pyd", "torch_scatter_ops.dll")
    tree.dll("../outside/torch_scatter_ops.dll")
    assert list(bundled(tree)[1].glob("demo.libs/torch_scatter_ops-*"))


def test_size_takes_a_dll_for_host_code(tree):
    tree.pyd("demo/_core.pyd")
    (result,) = json.loads(mlwheel("size", "--json", tree.wheel(WINDOWS)).stdout)
    assert list(result["files"]["demo/_core.pyd"]) == ["host code and data"]
