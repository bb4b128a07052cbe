"""`needed` and `python-abi` for Windows."""

from collections.abc import Iterator

from mlwheel.audit.checks.binaries import how_to_ship, severity_in
from mlwheel.audit.subject import Finding, Subject
from mlwheel.native import search_path, windows
from mlwheel.native.python_code import PythonCode
from mlwheel.native.systems import Shipped


def check(subject: Subject, shipped: Shipped) -> Iterator[Finding]:
    code = subject.code
    unreached = list(windows.unreached(shipped, code))
    needs = {(m, name) for m in shipped.extensions for name in shipped.files[m][0].linkage.needed}
    loaded = {name.lower() for _, name in needs - set(unreached)}
    for member, name in unreached:
        message = (
            f"it needs {name}, and nothing leads Windows to {shipped.copies(name)[0]}. "
            "`mlwheel repair` adds that folder to the search"
        )
        # It loads if another extension was imported first, or if the code finds the folder.
        folders = map(search_path.folder_of, shipped.copies(name))
        may_load = (
            any(map(code.may_add_folder, folders))
            or name.lower() in loaded
            or name in shipped.files[member][0].optional
        )
        severity = "warning" if may_load else severity_in(shipped, member)
        yield Finding("needed", member, message, name, severity)
    for member, (binary,) in shipped.files.items():
        if subject.options.is_from_ml_wheel and "/" not in member and member.endswith(".dll"):
            message = (
                "it is installed straight into site-packages, where another wheel's DLL of that "
                "name would replace it. Ship it, and what links to it, in a package"
            )
            yield Finding("archive", member, message, severity="warning")
        for name in binary.linkage.needed:
            yield from _python(subject, shipped, member, name)
            is_found = (
                windows.is_always_there(name) or shipped.copies(name) or shipped.provider(name)
            )
            if not (is_found or name in binary.optional):
                yield _missing(shipped, member, name, code, how_to_ship(subject))


def _missing(shipped: Shipped, member: str, name: str, code: PythonCode, fix: str) -> Finding:
    if windows.is_redistributable(name):
        message = f"it needs {name}, which users have only with Visual C++'s redistributable. {fix}"
        return Finding("needed", member, message, name, "warning")
    # The code may load it from a required package.
    is_named = shipped.required and code.opens(name)
    message = f"it needs {name}, which neither Windows, Python nor the wheel has. {fix}"
    return Finding(
        "needed", member, message, name, "warning" if is_named else severity_in(shipped, member)
    )


def _python(subject: Subject, shipped: Shipped, member: str, name: str) -> Iterator[Finding]:
    dll = windows.PYTHON_DLL.fullmatch(name)
    # A name that is tied to a Python is checked by itself, and a wheel may have several.
    if not dll or shipped.copies(name) or (f".cp{dll[1]}-" in member and not dll[2]):
        return
    for python, abi in sorted({tuple(tag.split("-")[:2]) for tag in subject.wheel.identity.tags}):
        exact = (python if abi == "none" else abi).removeprefix("cp")
        stable = "3t" if abi.endswith("t") else "3"
        if dll[2] or dll[1].lower() not in (exact, stable):
            message = (
                f"it needs {name}, and the wheel is tagged {python}-{abi}. Link it to "
                f"python{exact if exact[0] == '3' else stable}.lib, or correct the tags"
            )
            yield Finding("python-abi", member, message, name, severity_in(shipped, member))
