"""Links relocatable device code into an object for the host's linker."""

from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.frontends.actions.gpu_sources import Tools, scratch_beside
from mlwheel.frontends.actions.nvcc import common_options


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


def _objects_in(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(path.glob("*.o"))
