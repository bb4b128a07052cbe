import pytest

from mlwheel.base.errors import InputError
from mlwheel.providers.layout import Layout, load_layout
from mlwheel.systems import search_path
from mlwheel.systems.edits import Relink


@pytest.mark.parametrize(
    "entry",
    [
        "$ORIGIN/../../_solib_k8/_U_S_Sx",
        "$ORIGIN/tool.runfiles/_main/lib",
        "bazel-out/k8-opt/bin",
        "/build/k8-opt-ST-1234abcd/bin",
        "$EXEC_ORIGIN/..",
        "",
    ],
)
def test_leaks_and_empty_entries_go(entry):
    assert search_path.cleaned(["$ORIGIN", entry, "/opt/rocm/lib"]) == ["$ORIGIN", "/opt/rocm/lib"]


def test_lookalikes_stay_and_repeats_go():
    entries = ["$ORIGIN/my_solib_k8", "$ORIGIN/TEST-1", "$ORIGIN/", "/lib", "lib"]
    assert search_path.cleaned([*entries, "${ORIGIN}", "$ORIGIN/.", "/lib/"]) == entries


@pytest.mark.parametrize(
    ("member", "folder", "entry"),
    [
        ("a.so", "nvidia/lib", "$ORIGIN/nvidia/lib"),
        ("a/b/c/d.so", "nvidia/lib", "$ORIGIN/../../../nvidia/lib"),
        ("a/b.so", "a", "$ORIGIN"),
        ("a/b.so", "../..", "$ORIGIN/../../.."),
        ("x-1.data/platlib/a/b.so", "nvidia/lib", "$ORIGIN/../nvidia/lib"),
    ],
)
def test_an_entry_leads_from_the_installed_folder(member, folder, entry):
    origin = search_path.installed_folder(member)
    assert search_path.entry_for(folder, origin) == entry
    assert search_path.reached([entry], origin) == {folder}


def test_a_path_through_another_folder_is_not_relied_on():
    assert not search_path.reached(["$ORIGIN/missing/../lib", "/lib"], "a")


def test_what_an_entry_starts_at():
    entries = ["/lib", "lib", "", "$ORIGINAL", "$ORIGIN.libs", "${ORIGIN}/lib"]
    assert list(filter(search_path.is_absolute, entries)) == ["/lib"]
    assert list(filter(search_path.is_portable, entries)) == entries[-2:]


def test_an_entry_is_followed_only_through_folders_that_exist():
    entries = ["$ORIGIN/missing/../a", "$ORIGIN/there/../b", "$ORIGIN.libs", "/lib", "lib"]
    assert list(search_path.followed(entries, "/p", "/p/there".__eq__)) == ["/p/b", "/p.libs"]


def test_only_two_majors_of_a_built_in_layout_conflict():
    cuda12, cuda13, torch = map(load_layout, ["cuda12", "cuda13", "torch"])
    with pytest.raises(InputError, match="cuda12 and cuda13 share SONAMEs"):
        Relink(layouts=(cuda13, torch, cuda12))
    layouts = cuda12, cuda12, torch, Layout("cuda14", torch.packages)
    assert Relink(layouts=layouts).layouts == layouts
