"""Reads Windows' PE files, and renames the DLLs that they import."""

from mlwheel.formats.pe.editor import apply_edit
from mlwheel.formats.pe.image import (
    PYTHON_DLL,
    PeFile,
    exports,
    is_loadable,
    parts,
    product_name,
    read,
)
