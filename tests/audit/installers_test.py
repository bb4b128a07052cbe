"""The `archive` check beside pip, uv and installer: it fails a wheel if one of them does."""

import zipfile

import pytest
from installer import install
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile

from mlwheel.audit.auditor import audit_wheel
from mlwheel.audit.subject import Options
from mlwheel.base.progress import Progress
from tests.audit import forms
from tests.audit.auditing import PYTHON, TAG, only, passes, report
from tests.audit.forms import DATA, INFO, entry_points, field, members, replaced, script, zipped
from tests.support import wheels
from tests.support.command import rewritten
from tests.support.server import serve


def pip(wheel, environment):
    environment.install(wheel)


def uv(wheel, environment):
    # It is stricter with a wheel that it downloads.
    with serve(wheel.parent) as server:
        environment.install_with_uv(f"http://{server.address}/{wheel.name}")


def installer(wheel, environment):
    root, site = environment.folder, environment.site_packages
    folders = {"purelib": site, "platlib": site, "data": root}
    folders |= {"scripts": root / "bin", "headers": root / "include"}
    scheme = {name: str(folder) for name, folder in folders.items()}
    with WheelFile.open(wheel) as source:
        install(source, SchemeDictionaryDestination(scheme, str(environment.python), "posix"), {})


def installs(tool, wheel, folder):
    environment = wheels.Environment(folder / tool.__name__)
    try:
        tool(wheel, environment)
    except Exception:
        return False
    return (environment.site_packages / "p/a.py").exists()


SITE = f"lib/python3.{PYTHON[3:]}/site-packages"
BOTH = {"files": members(f"{DATA}/scripts/x")["files"] | script("x = p:m")["files"]}
REFUSED = [
    (uv, script("a/b = p:m"), "cannot write a script named 'a/b'"),
    (installer, script("../a = p:m"), "cannot write a script named '../a'"),
    (pip, script("a[b = p:m"), "cannot write a script named 'a[b'"),
    (uv, script("Python3.12 = p:m"), "it would replace the interpreter"),
    (installer, script("x" * 256 + " = p:m"), "at most 255 bytes in a name"),
    (installer, script("x = p"), "the script x is 'p'"),
    (installer, script("x = my-package:m"), "the script x is 'my-package:m'"),
    (uv, script("x = p:main()"), "the script x is 'p:main()'"),
    (pip, script("x = p : m"), "the script x is 'p : m'"),
    (uv, script("x = p:m # why"), "the script x is 'p:m # why'"),
    (uv, script("x = p:m\n  y = p:n"), "the script x is"),
    (uv, script("x = p:m\nx = p:n"), "option 'x' in section 'console_scripts' already exists"),
    (installer, script("x = p:m\n[gui_scripts]\nx = p:n"), "the same path as the script x"),
    (pip, script("; why\nx = p:m"), "pip fails on its line '; why'"),
    (uv, entry_points("x = p:m\n"), "no section headers"),
    (uv, entry_points("\ufeff[group]\nx = p\n"), "no section headers"),
    (uv, entry_points("[group]\nx\n"), "parsing errors"),
    (uv, entry_points("[group]\nx\udcf6 = p\n"), "it is not UTF-8"),
    (installer, BOTH, f"the same path as {DATA}/scripts/x"),
    (installer, members(f"{DATA}/purelib/p/a.py"), "the same path as p/a.py"),
    (installer, members(f"{DATA}/data/{SITE}/p/a.py"), "the same path as p/a.py"),
    (installer, members(f"{DATA}/purelib/x", f"{DATA}/platlib/x"), "the same path as"),
    (installer, members(f"{DATA}/scripts/x", f"{DATA}/data/bin/x"), "the same path as"),
    (uv, members("p"), "p would be both a file and a folder"),
    (uv, members(f"{DATA}/purelib/p"), "p would be both a file and a folder"),
    (uv, members(f"{DATA}/data/bin"), "bin would be both a file and a folder"),
    (uv, members(f"{INFO}/INSTALLER/x"), "INSTALLER would be both a file and a folder"),
    (uv, members(f"{DATA}/scripts/a/b"), "a folder among the scripts"),
    (uv, members(f"{DATA}/scripts/python.exe"), "it would replace the interpreter"),
    (uv, members(f"{DATA}/data/bin/python3"), "it would replace the interpreter"),
    (uv, members(f"{DATA}/lib/x"), "installers refuse this path"),
    (uv, members(f"{DATA}/scripts"), "installers refuse this path"),
    (pip, members("weights.data"), "installers refuse this path"),
    (pip, members("weights.data/x"), "installers refuse this path"),
    (installer, members("x.dist-info"), "a second .dist-info folder"),
    (installer, members("p/" + "é" * 128), "at most 255 bytes in a name"),
    (installer, members(("x" * 200 + "/") * 21 + "a"), "the limit is 4,095"),
    (uv, members("p/\x7f"), "U+007F in a name"),
    (uv, members("p/a\u200b"), "U+200B in a name"),
    (installer, members("p/a\u2028b"), "U+2028 in a name"),
    (pip, replaced("WHEEL", b"1.0", b"1.x"), "the Wheel-Version '1.x'"),
    (uv, replaced("WHEEL", b"test", b"\xf6"), "WHEEL: it is not UTF-8"),
    (pip, field("Author: J\udcf6rg"), "METADATA: it is not UTF-8"),
    (uv, field("Requires-Python: 3"), "Requires-Python is '3'"),
    (uv, field("Requires-Python: ===x"), "Requires-Python is '===x'"),
    (pip, field("Requires-Python: <3.8") | {"tag": TAG}, "so no Python of the tag"),
    (pip, field("Requires-Dist: a>=1.*; extra == 'x'"), "is not a requirement"),
    (uv, field("Requires-Dist: a===b; extra == 'x'"), "'b' is not a PEP 440 version"),
    (uv, field("Requires-Dist: a[b_]; extra == 'x'"), "'b_' is not a distribution name"),
    (uv, field("Requires-Dist: a @ ./a ; extra == 'x'"), "from a relative path"),
    (pip, field("Requires-Dist: a; 'x' in extras"), "has no value"),
    (uv, field("Requires-Dist: demo>=2"), "another version of itself"),
]
FIXED_BY_A_RETAG = [
    (pip, replaced("RECORD", b"RECORD,,\n", b"RECORD,,\n\n"), "it has a blank line"),
    (uv, replaced("RECORD", b",4\r", b", 4\r"), "cannot read its row"),
    (installer, replaced("RECORD", b"sha256", b"SHA256"), "cannot read its row"),
    (uv, zipped(folders=["p/a.py/"]), "p/a.py would be both a file and a folder"),
    (uv, zipped(folders=[f"{DATA}/lib/"]), "installers refuse this path"),
    (uv, zipped(folders=[f"{DATA}/scripts/x/"]), "a folder among the scripts"),
    (uv, zipped(folders=["other-1.dist-info/"]), "a second .dist-info folder"),
    (uv, zipped(comment=b"PK\1\2"), "control characters in its comment"),
    (uv, forms.in_bytes(lambda content: b"#!/bin/sh\n" + content), "data before the archive"),
    (uv, forms.in_bytes(lambda content: content + b"more"), "data after the archive"),
    (uv, forms.in_bytes(forms.with_a_gap), "data between its members"),
    (uv, forms.in_bytes(forms.with_a_wrong_count), "an end record that does not match"),
    (uv, zipped(streamed=True), "data descriptors on folders or uncompressed members"),
    (uv, zipped(each={"extra": forms.extra(1, bytes(4))}), "a malformed extra field"),
    (uv, forms.flipped(14), "a CRC or method that differs"),
    (uv, forms.flipped(22), "local and central headers that disagree"),
    (installer, forms.in_bytes(forms.flagged_as_patched), "flagged as patched"),
]
TOLERATED = [
    (forms.renamed("py3", "py2.py3"), "its tags are py3-none-any, and the name has py2-none-any"),
    (forms.renamed("-py3", "-7-py3"), "its build tag is '', and the name has '7'"),
    (replaced("WHEEL", b"Root-Is-Purelib: false\n", b""), "it needs one Root-Is-Purelib"),
    (replaced("METADATA", b"2.1\n", b"2.4\nLicense-File: x\n"), "it names the licence file x"),
    (replaced("METADATA", b"Metadata-Version: 2.1\n", b""), "it needs one Metadata-Version"),
    (field("Requires-Python: >=3.6.*"), "Requires-Python is '>=3.6.*'"),
    (field("Requires-Python: >=3.6<4"), "Requires-Python is '>=3.6<4'"),
    (members("Demo-1.0.data/data/x"), f"uv looks for {DATA}"),
    (script("x = p:class"), "which Python cannot import"),
]
UNUSUAL = [
    entry_points("; a\n[console_scripts]\n# b\n a+b = p.q:m.n [c, d]\n é=p:m\n[g]\nmy x = 5%!\n"),
    members("p/" + "x" * 255, "p/A.py", 'p/a,"\xa0', "p/x.data/y", f"{DATA}/data/bin/a/b"),
    members(f"{DATA}/scripts/python-config", f"{DATA}/headers/p", f"{DATA}/purelib/p/b.py"),
    field("Requires-Python: >=3,\nRequires-Dist: demo\nRequires-Dist: a===1; os.name == 'x'"),
    replaced("WHEEL", b"1.0", b"1.9"),
    zipped(folders=["p/", f"{DATA}/", f"{DATA}/scripts/"], comment=b"hello"),
    zipped(streamed=True, each={"compress_type": zipfile.ZIP_DEFLATED}),
    zipped(each={"comment": b"hello", "extra": forms.extra(0xCAFE, b"12")}),
    forms.in_bytes(lambda content: content + bytes(2)),
]


def short(value):
    return value if isinstance(value, str) else getattr(value, "__name__", "")


@pytest.mark.parametrize(("tool", "case", "cause"), REFUSED + FIXED_BY_A_RETAG, ids=short)
def test_what_an_installer_refuses_is_an_error(tmp_path, tool, case, cause):
    wheel = forms.make(tmp_path, **case)
    assert cause in only(report(wheel), "archive")
    assert not installs(tool, wheel, tmp_path)


@pytest.mark.parametrize(("tool", "case", "cause"), FIXED_BY_A_RETAG, ids=short)
def test_a_retag_fixes_the_zip_and_record(tmp_path, tool, case, cause):
    wheel = rewritten("retag", forms.make(tmp_path, **case), tmp_path / "out")
    assert passes(report(wheel)), cause
    assert installs(tool, wheel, tmp_path)


@pytest.mark.parametrize(("case", "cause"), TOLERATED, ids=short)
def test_what_all_install_against_the_specs_is_a_warning(tmp_path, case, cause):
    wheel = forms.make(tmp_path, **case)
    assert [tool for tool in (pip, uv, installer) if not installs(tool, wheel, tmp_path)] == []
    assert cause in only(report(wheel), "archive", "warning")


@pytest.mark.parametrize("case", UNUSUAL)
def test_what_is_only_unusual_passes(tmp_path, case):
    wheel = forms.make(tmp_path, **case)
    assert [tool for tool in (pip, uv, installer) if not installs(tool, wheel, tmp_path)] == []
    assert passes(report(wheel))


def test_a_data_folder_of_another_version_is_an_error_since_uv_leaves_it_behind(tmp_path):
    wheel = forms.make(tmp_path, {"demo-2.data/scripts/x": ""})
    assert "demo-2.data: the folder is not named for demo-1.0" in only(report(wheel), "archive")
    assert installs(uv, wheel, tmp_path)
    assert not (tmp_path / "uv/bin/x").exists()


def test_two_equal_files_for_one_path_do_not_fail_a_build(tmp_path):
    wheel = forms.make(tmp_path, {f"{DATA}/purelib/p/a.py": "text"})
    assert [installs(tool, wheel, tmp_path) for tool in (pip, uv, installer)] == [True, True, False]
    assert "the same path as p/a.py" in only(report(wheel), "archive")
    built = audit_wheel(wheel, Options(is_from_ml_wheel=True), Progress()).to_json()
    assert "the same path as p/a.py" in only(built, "archive", "warning")
