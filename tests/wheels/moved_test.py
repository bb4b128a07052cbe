"""`renames`, `empty_files`, `rewrite_patterns`, and a tree in `data_files`."""

import pytest

from mlwheel.base.errors import InputError
from mlwheel.frontends.actions.placement import Placement, placed
from mlwheel.wheel import Stamp, open_wheel
from tests.support import runfiles, wheels


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return wheels.Environment(tmp_path_factory.mktemp("venv")).install(runfiles.file("wheel"))


def test_each_file_is_where_its_first_key_says():
    wheels.validate(runfiles.file("wheel"))
    assert sorted(n for n in wheels.names(runfiles.file("wheel")) if ".dist-info" not in n) == [
        "p-1.5.data/headers/cute/a.hpp",
        "p-1.5.data/headers/cute/arch/b.hpp",
        "p/__init__.py",
        "p/deep/er/_made.so",
        "p/lib/libcommon.so",
        "p/mlir/__init__.py",
        "p/mlir/core.py",
        "p/mlir/deep/more.py",
        "p/mlir/dialects/ops.py",
        "p/mlir/libs/_ir.so",
        "p/py.typed",
    ]


def test_a_moved_package_gets_no_second_name():
    assert wheels.package_files(runfiles.file("nested")) == ["expected.py", "q/p/__init__.py"]


def test_a_glob_sweeps_in_no_other_project_s_files():
    assert wheels.package_files(runfiles.file("sweeping")) == ["q/__init__.py", "q/expected.py"]


@pytest.mark.parametrize(("module", "value"), [("p.mlir.libs._ir", 8), ("p.deep.er._made", 9)])
def test_search_paths_follow(environment, module, value):
    assert environment.evaluate(f"import {module}", f"{module}.value()") == value


def test_a_rewrite_takes_groups_and_the_version(environment):
    code = "from p.mlir.dialects import ops"
    assert environment.evaluate(code, "[ops.ir.value(), ops.BUILT]") == [8, "v1.5"]
    assert (environment.site_packages / "p/mlir/__init__.py").read_bytes() == b""


@pytest.mark.parametrize("text", [r"\2", r"\g<absent>", r"\q"])
def test_a_rewrite_s_faulty_text_is_named(text):
    with pytest.raises(InputError, match=r"rewrite text .* is not valid"):
        Stamp(("*",), (("(a)", text),), "rewrite")


def test_a_key_must_move_a_file_of_a_generated_folder(tmp_path):
    base = wheels.make_wheel(tmp_path, "base", "0", {"made/a.py": b""})
    renames = (("p/a.py", "p/b.py"), ("p/c.py", "p/d.py"))
    placement = Placement(
        destinations={"made": ("p",)},
        include=("*",),
        exclude=(),
        renames=renames,
        unused_renames=tuple(dict(renames)),
    )
    with open_wheel(base) as wheel, pytest.raises(InputError, match=r"has 'p/c\.py', which moves"):
        list(placed(wheel, placement, None))
