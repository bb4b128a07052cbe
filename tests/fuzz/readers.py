"""Each function puts any bytes through one of our readers, which may only raise InputError."""

import io
import tempfile
from contextlib import suppress
from pathlib import Path

from mlwheel.audit import Options, audit_wheel
from mlwheel.audit.facts import Facts
from mlwheel.base.errors import InputError
from mlwheel.base.progress import Progress
from mlwheel.formats import elf
from mlwheel.formats.elf import gpu, symbols

EDITS = [
    elf.Edit(runpath=("$ORIGIN",), remove_needed=("libm.so.6",)),
    elf.Edit(rpath=("/" + "long" * 50,), add_needed=tuple(f"lib{n}.so" for n in range(9))),
]


def read_zip(data):
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        path = Path(folder, "demo-1.0-py3-none-any.whl")
        path.write_bytes(data)
        audit_wheel(path, Options(pypi=True), Progress()).to_text()


def read_elf(data):
    with suppress(InputError):
        image = elf.Image(io.BytesIO(data))
        with suppress(InputError):
            Facts.of(image)
            list(symbols.exports(image))
        for edit in EDITS:
            with suppress(InputError):
                if edited := elf.apply_edit(image, edit):
                    edited.read(1 << 20)


class _OneSection(elf.Image):
    """A file that is nothing but a section of GPU code."""

    def __init__(self, data):
        self.stream, self.size = io.BytesIO(data), len(data)

    def sections_named(self, _):
        yield range(self.size)


def read_gpu(data):
    with suppress(InputError):
        gpu.gpu_code(_OneSection(data))
