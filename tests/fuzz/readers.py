"""Each function puts any bytes through one of our readers, which may only raise InputError."""

import io
import tempfile
from contextlib import suppress
from pathlib import Path

from mlwheel.audit.auditor import audit_wheel
from mlwheel.audit.subject import Options
from mlwheel.base.errors import InputError
from mlwheel.base.progress import Progress
from mlwheel.formats import elf, gpu_code
from mlwheel.formats.elf import symbols
from mlwheel.formats.linkage import Edit

EDITS = [
    Edit(runpath=("$ORIGIN",), remove_needed=("libm.so.6",)),
    Edit(rpath=("/" + "long" * 50,), add_needed=tuple(f"lib{n}.so" for n in range(9))),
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
            elf.read(image.stream)
            list(symbols.exports(image))
        for edit in EDITS:
            with suppress(InputError):
                if edited := elf.apply_edit(image, edit):
                    edited.read(1 << 20)


def read_gpu(data):
    everything = [range(len(data))]
    gpu_code.read(io.BytesIO(data), everything, everything)
