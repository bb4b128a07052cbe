"""`imports`: what the Python files import from the wheel or from Bazel is shipped or required."""

import re
import sys
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from mlwheel.audit.subject import Finding, LeftOut, Subject
from mlwheel.wheel.modules import Import, imports_in, names_in
from mlwheel.wheel.requirements import required_names


def check(subject: Subject) -> Iterator[Finding]:
    if subject.options.is_from_ml_wheel:
        certain = [found for found in imports_in(subject.wheel.files.values()) if found.is_certain]
        yield from _from_own_packages(subject, certain)
        yield from _from_dependencies(subject, certain)


def _from_own_packages(subject: Subject, imports: list[Import]) -> Iterator[Finding]:
    files = subject.wheel.files
    present = {name[: end.start()] for name in files for end in re.finditer(r"[./]", name)}
    for found in imports:
        # The last part may be an attribute.
        package, _, name = found.module.rpartition(".")[0].replace(".", "/").rpartition("/")
        if f"{package}/__init__.py" in files and f"{package}/{name}" not in present:
            present.add(f"{package}/{name}")
            module = found.module.rpartition(".")[0]
            message = f"it imports {module}, which the wheel lacks. Add its target to `deps`"
            # The package may make the module at run time.
            yield Finding("imports", found.file, message, module, "warning")


def _from_dependencies(subject: Subject, imports: list[Import]) -> Iterator[Finding]:
    wheel = subject.wheel
    required = required_names(wheel.metadata)
    present = names_in("", wheel.files) | sys.stdlib_module_names
    missing = {
        name: source
        for name, source in subject.options.left_out.items()
        if name not in present and not _is_required(name, source, required)
    }
    for found in imports:
        name = found.module.partition(".")[0]
        if source := missing.pop(name, None):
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
