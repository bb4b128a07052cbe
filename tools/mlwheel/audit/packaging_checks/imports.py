"""`imports`: what the Python files import from the wheel or from Bazel is shipped or required."""

import re
import sys
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from mlwheel.audit import Check, Finding
from mlwheel.audit.subject import LeftOut, Subject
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


def _neither_shipped_nor_required(subject: Subject) -> dict[str, LeftOut]:
    required = required_names(subject.wheel.metadata)
    present = names_in("", subject.wheel.files) | sys.stdlib_module_names
    return {
        name: source
        for name, source in subject.options.left_out.items()
        if name not in present
        and required.isdisjoint(map(canonicalize_name, source.distributions or [name]))
    }
