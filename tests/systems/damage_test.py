"""A damaged PE or Mach-O file gives an InputError, and nothing else."""

import random
from contextlib import suppress

import pytest

from mlwheel.base.errors import InputError
from mlwheel.formats import macho, pe
from mlwheel.formats.linkage import Edit
from mlwheel.formats.spliced import Spliced
from tests.systems.making import Tree, module

EDIT = Edit(rpath=("@loader_path",), replace_needed={"answer.dll": "x" * 600})
SAMPLES = {
    "dll": (pe, lambda tree: tree.pyd("_core.pyd")),
    "thin": (macho, lambda tree: tree.dylib("_core.so", module())),
    "universal": (macho, lambda tree: tree.dylib("_core.so", module(), cpus=["arm64", "x86_64"])),
}


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_file_that_is_cut_short_is_refused(tmp_path, sample):
    form, make = SAMPLES[sample]
    path = make(Tree(tmp_path))
    content = path.read_bytes()
    for size in (300, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:size])
        with path.open("rb") as file, pytest.raises(InputError):
            form.read(file)


@pytest.mark.parametrize("sample", SAMPLES)
def test_changed_bytes(tmp_path, sample):
    form, make = SAMPLES[sample]
    path, choices = make(Tree(tmp_path)), random.Random(sample)
    content, edited = path.read_bytes(), 0
    used = [at for at, byte in enumerate(content) if byte or any(content[max(at - 3, 0) : at])]
    for _ in range(1500):
        changed = bytearray(content)
        for at in choices.sample(used, 3):
            changed[at] = choices.choice([0, 1, 0x7F, 0x80, 0xFF, choices.randrange(256)])
        path.write_bytes(changed)
        with path.open("rb") as file, suppress(InputError):
            if form.is_loadable(bytes(changed[:20])) and form.read(file):
                edited += bool(Spliced(file, form.apply_edit(file, EDIT, "name")).read())
    assert 100 < edited < 1500
