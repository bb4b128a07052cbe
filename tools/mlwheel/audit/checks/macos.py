"""`needed`, `libpython`, `undefined` and `search-path` for macOS."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from mlwheel.audit.checks.binaries import how_to_ship, severity_in
from mlwheel.audit.names import demangled, listed
from mlwheel.audit.subject import Finding, Severity, Subject
from mlwheel.audit.waivers import summed_up
from mlwheel.base.text import count
from mlwheel.formats.linkage import Linkage
from mlwheel.native import macos
from mlwheel.native.systems import Shipped, merged

_REPAIR = "`mlwheel repair` fixes that"


def check(subject: Subject, shipped: Shipped) -> Iterator[Finding]:
    search = macos.Search(shipped)
    needs = [(m, name) for m, binaries in shipped.files.items() for name in merged(binaries).needed]
    loaded = {search.found(member, name) for member, name in needs}
    own = {member.partition("/")[0] for member in subject.wheel.files}
    for member, name in needs:
        is_weak = any(name in one.optional for one in shipped.files[member])
        if is_weak or macos.is_always_there(name) or search.found(member, name):
            continue
        severity, copies = severity_in(shipped, member), shipped.copies(name)
        if macos.is_python(name):
            cause = f"it needs {name}, and each Python has its own"
            message = f"{cause}. Link it with -undefined dynamic_lookup instead"
            yield Finding("libpython", member, message, name, severity)
        elif copies:
            # dyld takes a library that is already loaded under that install name.
            named = {copy for copy in copies if merged(shipped.files[copy]).soname == name}
            may_load = named & loaded or (named and subject.code.may_open(name))
            message = f"it needs {name}, which does not lead to the wheel's {copies[0]}. {_REPAIR}"
            yield Finding("needed", member, message, name, "warning" if may_load else severity)
        elif not shipped.provider(name):
            tops = {path.partition("/")[0] for path in search.candidates(member, name)} - own
            is_in_sibling = any(top.lower().replace("_", "-") in shipped.required for top in tops)
            message = (
                f"it needs {name}, which neither macOS nor the wheel has. {how_to_ship(subject)}"
            )
            yield Finding("needed", member, message, name, "warning" if is_in_sibling else severity)
    for member, binaries in shipped.files.items():
        for one in binaries:
            yield from _paths(subject, shipped, member, one.linkage)
        if subject.options.is_from_ml_wheel:
            yield from _undefined(subject, shipped, member)


def _undefined(subject: Subject, shipped: Shipped, member: str) -> Iterator[Finding]:
    """The rules let the linker leave any symbol open, as it has no option for Python's alone."""
    # Imported here, so that a Linux wheel does not pay for it.
    from mlwheel.formats import macho

    with subject.wheel.files[member].spooled() as copy:
        names = [name for name in macho.unbound(copy) if not name.startswith(("Py", "_Py"))]
    finding = partial(_unbound, member, severity_in(shipped, member))
    yield from summed_up(names, finding, subject.options.waivers)


def _unbound(member: str, severity: Severity, symbols: list[str]) -> Finding:
    message = (
        f"it uses {listed(symbols, demangled)}, which no library that it links to defines. "
        "Add that library to `deps`, or list the symbol in its `exports`"
    )
    return Finding("undefined", member, message, demangled(symbols[0]), severity, symbol=symbols[0])


def _paths(subject: Subject, shipped: Shipped, member: str, linkage: Linkage) -> Iterator[Finding]:
    texts = [*linkage.rpath, *linkage.needed, linkage.soname or ""]
    if leaks := [text for text in texts if macos.is_build_leak(text, member, shipped)]:
        cause = f"its load commands have {count(len(leaks), 'Bazel path')}, such as {leaks[0]}"
        yield Finding("search-path", member, f"{cause}. {_REPAIR}", leaks[0])
    for entry, times in Counter(e for e in linkage.rpath if e not in leaks).items():
        if times > 1:
            cause = f"it has the run path {entry} twice, which macOS 15.4 refuses in new files"
            yield Finding("search-path", member, f"{cause}. {_REPAIR}", entry, "warning")
        if not (entry.startswith("@") or macos.is_always_there(f"{entry}/")):
            cause = f"it has the run path {entry}, which depends on the user's machine"
            message = f"{cause}. Start it at @loader_path, or waive it if that is meant"
            yield Finding("search-path", member, message, entry, subject.options.absolute_paths)
