"""`imports`: what the Python files import from their Bazel dependencies is shipped or required."""

import sys
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from mlwheel.audit.subject import Finding, LeftOut, Subject
from mlwheel.wheel.modules import imports_in, names_in
from mlwheel.wheel.requirements import required_names


def check(subject: Subject) -> Iterator[Finding]:
    wheel = subject.wheel
    if not subject.options.left_out:
        return
    required = required_names(wheel.metadata)
    present = names_in("", wheel.files) | sys.stdlib_module_names
    missing = {
        name: source
        for name, source in subject.options.left_out.items()
        if name not in present and not _is_required(name, source, required)
    }
    for found in imports_in(wheel.files.values()) if missing else []:
        name = found.module.partition(".")[0]
        if found.is_certain and (source := missing.pop(name, None)):
            message = (
                f"it imports {name}, which a py_test gets from {source.label}, and the wheel "
                "neither ships nor requires. Add it to `requires`, or ship it through `packages`"
            )
            # A requirement of a requirement may bring it.
            yield Finding("imports", found.file, message, name, "warning")


def _is_required(module: str, source: LeftOut, required: set[str]) -> bool:
    if source.distributions:
        return not required.isdisjoint(map(canonicalize_name, source.distributions))
    return any(canonicalize_name(module) in name for name in required)
