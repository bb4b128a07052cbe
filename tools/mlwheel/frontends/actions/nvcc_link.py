"""Links relocatable device code into an object for the host's linker."""

from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.formats.elf import objects as elf_objects
from mlwheel.frontends.actions.gpu_sources import Tools, scratch_beside
from mlwheel.frontends.actions.nvcc import common_options

_HIDDEN = 2


@dataclass(frozen=True)
class NvccLinkRequest:
    archives: tuple[Path, ...]
    objects: tuple[Path, ...]
    output: Path
    tools: Tools


def run(request: NvccLinkRequest) -> None:
    tools = request.tools
    objects = [one for path in request.objects for one in _objects_in(path)]
    with scratch_beside(request.output) as scratch:
        # Each shared object must register its own code, even if another has the same.
        command = [*common_options(tools, scratch, "-fvisibility=hidden")]
        for option, after in zip(tools.options, (*tools.options[1:], ""), strict=False):
            if option.lstrip("-").startswith(("compress-mode", "no-compress", "Xnvlink")):
                command += [option] if "=" in option or "no-" in option else [option, after]
        # It sees no C++ file, and would drop a kernel that only one of those launches.
        command += ["-Xnvlink=--ignore-host-info"]
        command += ["--cudadevrt=none", "-dlink", *objects, *request.archives]
        if not tools.call([*command, "-o", request.output], scratch):
            raise InputError(
                "the device link failed. If it lacks a device function, set `rdc = True` on the "
                "target that defines it too"
            )
    _hide_wrappers(request.output)


def _hide_wrappers(path: Path) -> None:
    """The code registers only once each of its objects has started within this very file.

    A hidden name makes the host's linker take the object, even if a shared library has it too.
    """
    content = bytearray(path.read_bytes())
    for symbol in elf_objects.symbols(bytes(content)):
        if symbol.name.startswith("__fatbinwrap"):
            content[symbol.visibility_at] |= _HIDDEN
    path.write_bytes(content)


def _objects_in(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(path.glob("*.o"))
