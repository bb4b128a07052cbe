"""`python-abi`: every Python that the tags admit can import the extensions."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from mlwheel.audit.loading import Loaded
from mlwheel.audit.names import listed
from mlwheel.audit.subject import Finding, Severity, Subject
from mlwheel.native import policy
from mlwheel.providers.layout import load_layout

# The groups are the module's path, and the Python and the platform of a name that is tied to them.
SUFFIXED = re.compile(r"(.*)\.(?:abi3t?|cpython-(\d+[a-z]*)(?:-([\w-]+))?)\.so")
# Where such a name spells a CPU otherwise than a tag does.
_CPUS = {"armv7l": "arm", "i686": "i386", "ppc64": "powerpc64", "ppc64le": "powerpc64le"}
_TORCH_PYTHON = "libtorch_python.so"

# Py_DECREF is inlined, and calls these in a free-threaded build and _Py_Dealloc in any other.
_FREE_THREADED = {"_Py_DecRefShared", "_Py_MergeZeroLocalRefcount"}


def check(subject: Subject, loaded: Mapping[str, Loaded]) -> Iterator[Finding]:
    pairs = {tuple(tag.split("-")[:2]) for tag in subject.wheel.identity.tags}
    if not any(abi.rstrip("dmtu") == python or not abi.startswith("cp") for python, abi in pairs):
        python, abi = min(pairs)
        message = f"no Python accepts the tags {python}-{abi}. Give both the same version"
        yield Finding("python-abi", subject.wheel.path.name, message, abi)
    is_for_several = any(abi in ("abi3", "none") for _, abi in pairs)
    bundled = {name for native in subject.natives.values() for name in native.facts.python_exports}
    for member, native in subject.natives.items():
        if is_for_several and _TORCH_PYTHON in native.facts.linkage.needed:
            message = (
                f"it needs {_TORCH_PYTHON}, which is built for one Python, and the wheel is "
                "tagged for several. If it uses nothing of that library, remove the entry with "
                "`remove_needed` (--remove-needed); otherwise tag the wheel for one Python"
            )
            yield Finding("python-abi", member, message, _TORCH_PYTHON, "warning")
        if is_for_import(subject, member):
            yield from _wrong_platform_suffix(subject, member, native.facts.cpu)
            imports = set(native.facts.python_imports) - bundled
            # Another package's library may define symbols that are named as Python's are.
            is_certain = all(
                policy.is_on_every_system(n) or policy.is_loader(n) or subject.siblings.holding(n)
                for n in loaded[member].outside
            )
            for python, abi in sorted(pairs):
                cause = _fault_in_name(subject, member, python, abi)
                severity: Severity = "error" if cause or is_certain else "warning"
                if cause := cause or _fault_in_symbols(member, imports, python, abi):
                    message = f"{cause}, and the wheel is tagged {python}-{abi}"
                    fix = "Correct the tags, or build it for that Python"
                    yield Finding("python-abi", member, f"{message}. {fix}", abi, severity)


def is_for_import(subject: Subject, member: str) -> bool:
    """Build tools give an extension's name to libraries that ctypes, cffi or torch then open."""
    facts = subject.natives[member].facts
    if facts.entry_points or not SUFFIXED.fullmatch(member):
        return bool(facts.entry_points)
    if any(name.startswith("PyModule") for name in facts.python_imports):
        return True
    has_operators = load_layout("torch").holds_any(facts.linkage.needed)
    return not (has_operators or subject.code.may_open(member) or subject.code.has_path_to(member))


def _wrong_platform_suffix(subject: Subject, member: str, cpu: str) -> Iterator[Finding]:
    name = SUFFIXED.fullmatch(member)
    if name and name[3]:
        is_for_glibc = "manylinux" in subject.wheel.identity.platform
        if name[3].partition("-")[0] != _CPUS.get(cpu, cpu) or (is_for_glibc and "musl" in name[3]):
            message = (
                f"only a Python for {name[3]} imports that name, and the wheel is for "
                f"{subject.wheel.identity.platform}. Give it the target's suffix"
            )
            yield Finding("python-abi", member, message, name[3])


def _fault_in_name(subject: Subject, member: str, python: str, abi: str) -> str | None:
    name = SUFFIXED.fullmatch(member)
    if name and not name[2] and abi.endswith("t") and member.endswith(".abi3.so"):
        return "a free-threaded Python does not import an abi3 file"
    if not (name and name[2]):
        return None
    # A wheel may hold one module for several Pythons.
    builds = filter(None, map(SUFFIXED.fullmatch, subject.natives))
    pythons = {f"cp{other[2]}" for other in builds if other[1] == name[1]}
    if (python if abi == "none" else abi) in pythons or (abi == "none" and len(pythons) > 1):
        return None
    return f"only cp{name[2]} imports a file named {posixpath.basename(member)}"


def _fault_in_symbols(member: str, imports: set[str], python: str, abi: str) -> str | None:
    if ".cpython-" in member or not python.startswith(("cp", "py")):
        return None
    if abi.endswith("t"):
        has_lock = "_Py_Dealloc" in imports and not imports & _FREE_THREADED
        return "it was built for a Python with the GIL" if has_lock and abi != "abi3t" else None
    if imports & _FREE_THREADED:
        return "it was built for a free-threaded Python"
    if abi == "abi3" or (abi == "none" and python.startswith("py")):
        return _beyond_stable_abi(imports, int(python[3:]) if python[3:].isdecimal() else None)
    return None


def _beyond_stable_abi(imports: set[str], minor: int | None) -> str | None:
    # Imported here because building its tables takes longer than auditing a small wheel.
    import abi3info  # type: ignore[import-untyped]

    tables = [*abi3info.FUNCTIONS.values(), *abi3info.DATAS.values()]
    added = {entry.symbol.name: entry.added.minor for entry in tables}
    if unstable := sorted(imports - added.keys()):
        return f"it uses {listed(unstable)}, outside the stable ABI"
    newest = max(sorted(imports), key=added.__getitem__, default=None)
    if newest and minor is not None and added[newest] > minor:
        return f"it uses {newest}, which joined the stable ABI in 3.{added[newest]}"
    return None
