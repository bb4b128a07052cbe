"""What a wheel is to be. Globs and edits know a file by the name that it has in `files`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from mlwheel.formats.linkage import Linkage
from mlwheel.formats.zip import THOROUGH
from mlwheel.plan.planner import Plan
from mlwheel.plan.request import Request
from mlwheel.systems import Relink, System
from mlwheel.wheel import Headers, Identity, Stamp, WheelFile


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
    system: System
    of_natives: Plan
    edits: Mapping[str, Relink]
    """For each native file that is yet to be edited."""
    stamp: Stamp
    siblings: tuple[str, ...]
    """Globs for the distributions to require at this wheel's version."""
    request: Request | None = None
    """If there is one, the edits must find files that it selects."""
    unchanged: Mapping[str, Linkage] = field(default_factory=dict)
    """The native files that are known to need no edit."""
    unselected: tuple[WheelFile, ...] = ()
    """Files that get no edit, and that count in finding out whether the wheel uses RPATH."""
    folders: Mapping[str, str] = field(default_factory=dict)
    """The new names of the .dist-info and .data folders that came with `files`."""
    generated: Mapping[str, bytes] = field(default_factory=dict)
    """More members, which take no stamp."""
    import_roots: ImportRoots = field(default_factory=ImportRoots)
    compress: bool = True
    native_level: int = THOROUGH
    """The compression level of edited files."""

    @cached_property
    def hooked(self) -> dict[str, bytes]:
        """The new contents of the Python files that get code to find libraries."""
        hooks = (pair for pair in self.of_natives.bundle.hooks.items() if pair[0] in self.files)
        texts = {name: self.system.with_hook(self.files[name], paths) for name, paths in hooks}
        return {name: text for name, text in texts.items() if text}
