"""Reads Windows' PE files, and renames the DLLs that they import. Knows nothing of wheels."""

from mlwheel.pe.editor import apply_edit
from mlwheel.pe.image import is_loadable, read

__all__ = ["apply_edit", "is_loadable", "read"]
