"""Writes a wheel's files as a tree for `pip install -e`."""

from pathlib import Path

from mlwheel import elf
from mlwheel.errors import InputError, blame, exit_on_fault
from mlwheel.native import search_path
from mlwheel.run.arguments import wheels_and_folder
from mlwheel.text import show
from mlwheel.tree import Content, OwnedTree
from mlwheel.wheel import Wheel, open_wheel

_PRIVATE = ".ml_wheel"
_PYPROJECT = f"""\
# Written by rules_ml_wheel, for `pip install -e`.
[build-system]
requires = []
build-backend = "editable_backend"
backend-path = ["{_PRIVATE}"]
"""


def main() -> None:
    (path,), folder = wheels_and_folder(__doc__)
    with exit_on_fault(), open_wheel(path) as wheel:
        changes = OwnedTree(folder, f"{_PRIVATE}/files.json").replace_with(_contents(wheel))
    show(
        *changes.notices,
        f"wrote {changes.written} files to {folder}, and removed {changes.removed} stale ones",
        f"install it with: pip install -e {folder}",
    )


def _contents(wheel: Wheel) -> dict[str, Content]:
    importable, contents = {}, {}
    for name, file in wheel.files.items():
        path = search_path.installed_path(name)
        if path and not name.startswith(f"{wheel.dist_info}/"):
            importable[path] = file
        else:
            path = f"{_PRIVATE}/wheel/{name}"
        contents[path] = Content(file.digest, file.content, file.member.executable)
    if "pyproject.toml" in contents:
        raise InputError("the wheel has a pyproject.toml at its top, where the tree needs its own")

    folders = set()
    for name, file in importable.items():
        if elf.is_loadable(file.head(elf.HEAD_SIZE)):
            with file.spooled() as copy, blame(name):
                linkage = elf.Image(copy).linkage
            origin = search_path.installed_folder(name) or "."
            folders |= search_path.reached(linkage.rpath + linkage.runpath, origin)
    own = {name.partition("/")[0] for name in importable}
    siblings = {folder.partition("/")[0] for folder in folders} - own - {".", ".."}
    texts = {
        "pyproject.toml": _PYPROJECT,
        f"{_PRIVATE}/editable_backend.py": Path(__file__)
        .with_name("editable_backend.py")
        .read_text(),
        f"{_PRIVATE}/siblings": "".join(f"{name}\n" for name in sorted(siblings)),
        f"{_PRIVATE}/name": wheel.identity.plain_file_name,
    }
    return contents | {name: Content.of(text.encode()) for name, text in texts.items()}


if __name__ == "__main__":
    main()
