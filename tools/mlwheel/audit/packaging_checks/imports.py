"""`imports`: what the Python files import from the wheel or from Bazel is shipped or required."""

import re
import sys
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from posixpath import basename, dirname

from packaging.utils import canonicalize_name

from mlwheel.audit import Check, Finding
from mlwheel.audit.findings import Severity
from mlwheel.audit.subject import LeftOut, Subject
from mlwheel.wheel.identity import escaped_name
from mlwheel.wheel.modules import imports_in, names_in
from mlwheel.wheel.requirements import required_names


def check(subject: Subject) -> Iterator[Finding]:
    if prefix := subject.options.glued_prefix:
        message = (
            f"`add_path_prefix` is {prefix!r}, which is glued to each name, as in {prefix}core.py. "
            f'For a folder, write "{prefix}/". If this is meant, waive it'
        )
        yield Finding(Check.IMPORTS, subject.wheel.path.name, message, prefix)
    if not subject.options.is_from_ml_wheel:
        return
    yield from _too_deep(subject)
    files, missing = subject.wheel.files, _neither_shipped_nor_required(subject)
    present = {name[: end.start()] for name in files for end in re.finditer(r"[./]", name)}

    def is_lacking(module: str) -> bool:
        # The last part may be an attribute.
        package, _, name = module.rpartition(".")[0].replace(".", "/").rpartition("/")
        return f"{package}/__init__.py" in files and f"{package}/{name}" not in present

    found = imports_in(files.values(), lambda m: is_lacking(m) or m.partition(".")[0] in missing)
    # The package may make the module at run time, and a requirement's requirement may bring it.
    for file, module, _ in (one for one in found if one.is_certain):
        if is_lacking(module):
            name = module.rpartition(".")[0]
            present.add(name.replace(".", "/"))
            message = f"it imports {name}, which the wheel lacks. Add its target to `deps`"
            yield Finding(Check.IMPORTS, file, message, name, "warning")
        elif source := missing.pop(name := module.partition(".")[0], None):
            message = (
                f"it imports {name}, which a py_test gets from {source.label}, and the wheel "
                "neither ships nor requires. Add it to `requires`, or ship it through `packages`"
            )
            yield Finding(Check.IMPORTS, file, message, name, "warning")


def _too_deep(subject: Subject) -> Iterator[Finding]:
    """A package that imports its own parts as if its folder were on the import path."""
    files, own = subject.wheel.files, escaped_name(subject.wheel.identity.name)
    known = names_in("", files) | sys.stdlib_module_names
    required = required_names(subject.wheel.metadata)
    added = {line for name in files if name.endswith(".pth") for line in files[name].read().split()}
    paths = sorted(files)
    for package in [dirname(name) for name in files if name.endswith("/__init__.py")]:
        parent, name = dirname(package), basename(package)
        is_elsewhere = name in known or canonicalize_name(name) in required
        if is_elsewhere or f"{parent}/__init__.py" in files or parent.encode() in added:
            continue
        # 0 is the character after the slash.
        inside = paths[bisect_left(paths, f"{package}/") : bisect_left(paths, f"{package}0")]
        starts = tuple(f"{name}.{part}." for part in names_in(f"{package}/", inside))
        for one in imports_in((files[path] for path in inside), partial(_starts_with, starts)):
            if one.is_certain:
                message = (
                    f"it imports {one.module}, and the wheel has {name} only below {parent}/. "
                    f'Set `strip_path_prefixes = ["{parent}"]`'
                )
                severity: Severity = "error" if name == own else "warning"
                yield Finding(Check.IMPORTS, one.file, message, name, severity)
                break


def _starts_with(starts: tuple[str, ...], module: str) -> bool:
    return f"{module}.".startswith(starts)


def _neither_shipped_nor_required(subject: Subject) -> dict[str, LeftOut]:
    required = required_names(subject.wheel.metadata)
    present = names_in("", subject.wheel.files) | sys.stdlib_module_names
    return {
        name: source
        for name, source in subject.options.left_out.items()
        if name not in present
        and required.isdisjoint(map(canonicalize_name, source.distributions or [name]))
    }
