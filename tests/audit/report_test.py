"""Waivers, the two forms of the report, and what the rules already know."""

import json
import time
import zipfile

import pytest

from mlwheel.audit.auditor import audit_wheel
from mlwheel.audit.subject import Native, Options
from mlwheel.base.progress import Progress
from mlwheel.formats import elf
from mlwheel.formats.symbol_names import demangled
from mlwheel.frontends.actions.json_files import load, save
from tests.audit.auditing import Tree, only, passes
from tests.support import binaries, wheels
from tests.support.command import mlwheel, refusal
from tests.support.process import run


@pytest.fixture
def tree(tmp_path):
    tree = Tree(tmp_path)
    tree.library("p/liba.so", "", tree.outside("libibverbs.so.1"))
    return tree


@pytest.mark.parametrize("key", ["needed", "needed:p/*.so", "needed:*:libibverbs.so.?"])
def test_a_waiver_keeps_the_finding_and_its_reason(tree, key):
    found = tree.audit(f"--waive={key}=RDMA comes from the host")
    assert passes(found)
    (waived,) = found["waived"]
    assert (waived["file"], waived["reason"]) == ("p/liba.so", "RDMA comes from the host")


@pytest.mark.parametrize("key", ["dlopen", "needed:q/*", "needed:*:libother.so"])
def test_an_unused_waiver_is_a_warning(tree, key):
    assert [f["check"] for f in tree.audit(f"--waive={key}=x")["findings"]] == [
        "needed",
        "unused-waiver",
    ]
    found = tree.audit(f"--waive={key}=x", "--waive=needed=y")
    assert f"the waiver {key!r} matches no finding" in only(found, "unused-waiver", "warning")
    assert passes(tree.audit(f"--waive={key}=x", "--waive=needed=y", "--waive=unused-waiver=z"))


@pytest.mark.parametrize("about", ["n::Put(std::vector<int, std::allocator<int> >)", "_ZN1n3PutE*"])
def test_a_waiver_names_a_symbol_in_either_form_and_hides_no_other(tmp_path, about):
    put, get = "_ZN1n3PutESt6vectorIiSaIiEE", "_ZN1n3GetEv"
    tree = Tree(tmp_path)
    tree.library("p/m.so", f"void {put}(), {get}(); void PyInit_m() {{ {put}(); {get}(); }}")
    found = tree.audit(f"--waive=undefined-symbols:*:{about}=known")
    assert "it uses n::Get(), which" in only(found, "undefined-symbols")
    (waived,) = found["waived"]
    assert waived["about"] == "n::Put(std::vector<int, std::allocator<int> >)"
    assert list(waived) == ["check", "file", "message", "about", "severity", "reason"]


def test_symbols_are_spelled_as_the_gnu_tools_spell_them():
    library = run("g++", "-print-file-name=libstdc++.so").stdout.strip()
    symbols = sorted({name.partition("@")[0] for name in binaries.exports(library)})
    expected = run("c++filt", "--no-verbose", input="\n".join(symbols)).stdout.splitlines()
    assert len(symbols) > 5000
    assert list(map(demangled, symbols)) == expected


@pytest.mark.parametrize(
    "symbol",
    [
        "_ZN3Foo",
        "_Z3f\udcffov",
        "_Z" + "9" * 5000,
        "_Z1f" + "P" * 60_000 + "i",
        "_Z1f" + "1aI" * 10_000 + "i" + "E" * 10_000,
        # Each parameter holds the one before it twice.
        "_Z1f1aIiE" + "".join(f"S_IS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    ],
    ids=["cut short", "not UTF-8", "long", "deep", "nested", "exponential"],
)
def test_a_symbol_that_cannot_be_read_stays_as_it_is(symbol):
    start = time.process_time()
    assert demangled(symbol) == symbol
    assert time.process_time() - start < 5


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--waive=neded=x", "starts with none of the checks: archive, "),
        ("--waive=needed", "is not CHECK[:FILE[:ABOUT]]=REASON"),
        ("--gpu-architecture=9.0", "not a GPU architecture such as sm_90"),
        ("--provider=2.13.0=absent", "absent is not a folder"),
    ],
)
def test_wrong_usage(option, cause):
    assert cause in refusal("audit", "a.whl", option, status=2)


def test_several_wheels_as_text_and_as_json(tree, tmp_path):
    inputs = tree.wheel(), wheels.make_wheel(tmp_path, "pure", "1", {"a.py": ""})
    result = mlwheel("audit", *inputs, check=False)
    assert (result.returncode, result.stderr) == (1, "")
    assert [line.partition(", which")[0] for line in result.stdout.splitlines()] == [
        f"{inputs[0].name}: 1 error, 0 warnings",
        "  error [needed] p/liba.so: it needs libibverbs.so.1",
        "  lowest platform tag: linux_x86_64, since p/liba.so needs libibverbs.so.1",
        f"{inputs[1].name}: 0 errors, 0 warnings",
        "  lowest platform tag: any",
    ]
    reports = json.loads(mlwheel("audit", "--json", *inputs, check=False).stdout)
    assert [report["wheel"] for report in reports] == [path.name for path in inputs]
    assert reports[0]["findings"][0].keys() >= {"check", "severity", "file", "message"}


def test_a_file_whose_facts_are_known_is_not_read_again(tree, tmp_path):
    with (tree.root / "p/liba.so").open("rb") as file:
        save(elf.read(file), tmp_path / "facts")
    facts = load(elf.ElfFile, tmp_path / "facts")
    wheel = tree.wheel()
    before = audit_wheel(wheel, Options(), Progress())
    wheels.wrong_crc(wheel, "p/liba.so")
    assert zipfile.ZipFile(wheel).testzip() == "p/liba.so"
    assert audit_wheel(wheel, Options(), Progress(), {"p/liba.so": Native([facts])}) == before
