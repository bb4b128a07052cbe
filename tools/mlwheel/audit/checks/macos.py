"""`needed`, `libpython` and `search-path` for macOS."""

from collections import Counter
from collections.abc import Iterator

from mlwheel.audit.checks.binaries import severity_in
from mlwheel.audit.subject import Finding, Subject
from mlwheel.linkage import Linkage
from mlwheel.native import macos, search_path
from mlwheel.native.systems import Shipped, merged
from mlwheel.text import count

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
            may_load = named & loaded or (named and subject.code.opens())
            message = f"it needs {name}, which does not lead to the wheel's {copies[0]}. {_REPAIR}"
            yield Finding("needed", member, message, name, "warning" if may_load else severity)
        elif not shipped.provider(name):
            tops = {path.partition("/")[0] for path in search.candidates(member, name)} - own
            is_in_sibling = any(top.lower().replace("_", "-") in shipped.required for top in tops)
            message = (
                f"it needs {name}, which neither macOS nor the wheel has. "
                "Bundle it with `mlwheel repair --bundle`, or declare it with --provided"
            )
            yield Finding("needed", member, message, name, "warning" if is_in_sibling else severity)
    for member, binaries in shipped.files.items():
        for one in binaries:
            yield from _paths(subject, member, one.linkage)


def _paths(subject: Subject, member: str, linkage: Linkage) -> Iterator[Finding]:
    texts = [*linkage.rpath, *linkage.needed, linkage.soname or ""]
    if leaks := list(filter(search_path.is_build_leak, texts)):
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
