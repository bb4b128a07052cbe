"""`undefined-symbols`: each ABI variant finds its symbols in its own release."""

import re
from collections.abc import Iterator

from mlwheel.audit.names import demangled, listed
from mlwheel.audit.subject import Finding, Subject
from mlwheel.globs import matches

_CHECK = "undefined-symbols"
# The length of the outermost namespace, in the name of a function, a variable or a class's tables.
_NESTED_NAME = re.compile(r"_Z(?:T[VIST]|GV)?N[rVK]*[RO]?(\d+)")


def check(subject: Subject) -> Iterator[Finding]:
    packages = [package for layout in subject.options.layouts for package in layout.packages]
    for member, native in subject.natives.items():
        result = native.unresolved
        if result is None:
            continue
        # A package that is wholly at hand answers for its namespaces, whatever else is absent.
        settled = {
            namespace
            for package in packages
            if any(matches(name, package.libraries) for name in result.read)
            and not any(matches(name, package.libraries) for name in result.absent)
            for namespace in package.namespaces
        }
        unknown = [s for s in result.symbols if result.absent and _namespace(s) not in settled]
        for symbol in sorted(set(result.symbols) - set(unknown)):
            message = (
                f"the variant for {result.release} uses {demangled(symbol)}, which is defined by "
                f"none of its libraries ({listed(result.read) or 'it has none'}), Python or the "
                "system. Avoid it for that release, or link the library that has it"
            )
            yield Finding(_CHECK, member, message, demangled(symbol))
        if unknown:
            message = (
                f"{listed(result.absent)} for {result.release} is not at hand, so nothing shows "
                f"that it defines {listed(list(map(demangled, unknown)))}. Link the variant to it, "
                "or give the command its folder with --provider"
            )
            yield Finding(_CHECK, member, message, result.absent[0], "warning")


def _namespace(symbol: str) -> str | None:
    start = _NESTED_NAME.match(symbol)
    return symbol[start.end() : start.end() + int(start[1])] if start else None
