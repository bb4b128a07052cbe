"""What a wheel is to be. Globs and edits know a file by the name that it has in `files`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mlwheel.formats.zip import THOROUGH
from mlwheel.native.relink import Neighbours, Relink
from mlwheel.native.systems import System
from mlwheel.wheel import Headers, Identity, Stamp, WheelFile
from mlwheel.wheel.sbom import Component


@dataclass(frozen=True)
class ImportRoots:
    """The folders in `imports`, from which a py_test can import a module by a second name."""

    moved: tuple[str, ...] = ()
    """Those that became site-packages."""
    nested: Mapping[str, bool] = field(default_factory=dict)
    """Those that are folders of the wheel, and whether each can have no other use."""


@dataclass(frozen=True)
class WheelPlan:
    identity: Identity
    metadata: Headers
    wheel_info: Headers
    files: Mapping[str, WheelFile]
    edits: Mapping[str, Relink]
    """For each native file that is yet to be edited."""
    neighbours: Neighbours
    stamp: Stamp
    siblings: tuple[str, ...]
    """Globs for the distributions to require at this wheel's version."""
    is_rpath_use_known: bool = True
    """Whether `neighbours.uses_rpath` holds. If not, editing finds it out."""
    unselected: tuple[WheelFile, ...] = ()
    """Files that get no edit, and whose search paths count in finding that out."""
    folders: Mapping[str, str] = field(default_factory=dict)
    """The new names of the .dist-info and .data folders that came with `files`."""
    generated: Mapping[str, bytes] = field(default_factory=dict)
    """More members, which take no stamp."""
    bundled: tuple[Component, ...] = ()
    """The members to add to the SBOM."""
    import_roots: ImportRoots = field(default_factory=ImportRoots)
    compress: bool = True
    native_level: int = THOROUGH
    """The compression level of edited files."""
    system: System | None = None
    """None for Linux. Elsewhere, `needed` in each of the `edits` is all that is done."""
    replaced: Mapping[str, bytes] = field(default_factory=dict)
    """New contents for some of the `files`."""
