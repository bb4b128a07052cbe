"""Writes a wheel's files as a tree for `pip install -e`."""

import json
import os
from pathlib import Path

from mlwheel.base.errors import InputError, blame, exit_on_fault
from mlwheel.base.text import show
from mlwheel.formats import elf
from mlwheel.frontends.run.arguments import folder_parser, input_files
from mlwheel.frontends.tree import Content, OwnedTree
from mlwheel.systems import HEAD_SIZE, search_path
from mlwheel.wheel import Wheel, open_wheel
from mlwheel.wheel.files import blocks_of, digest_of

_PRIVATE = ".ml_wheel"
_PROGRAMS = ("editable_backend.py", "editable_hook.py")
_PYPROJECT = f"""\
# Written by rules_ml_wheel, for `pip install -e`.
[build-system]
requires = []
build-backend = "editable_backend"
backend-path = ["{_PRIVATE}"]
"""


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--link", action="store_true", help="symlink source files, so edits show")
    arguments, (path, *sources) = parser.parse_args(), input_files()
    folder = arguments.folder
    with exit_on_fault(), open_wheel(path) as wheel:
        contents = _contents(wheel, arguments.link)
        if arguments.link:
            contents |= _links(contents, *sources)
        changes = OwnedTree(folder, f"{_PRIVATE}/files.json").replace_with(contents)
    show(
        *changes.notices,
        f"wrote {changes.written} files to {folder}, and removed {changes.removed} stale ones",
        f"install it with: pip install -e {folder}",
    )


def _links(contents: dict[str, Content], sources: Path) -> dict[str, Content]:
    """A file that the build has stamped or edited stays a copy."""
    links = {}
    for source, members in json.loads(sources.read_bytes()).items():
        path = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"], source)
        for name in filter(None, map(search_path.installed_path, members)):
            if name in contents and path.is_file():
                with path.open("rb") as file:
                    if digest_of(blocks_of(file)) == contents[name].digest:
                        links[name] = Content.link_to(path)
    return links


def _contents(wheel: Wheel, is_linked: bool) -> dict[str, Content]:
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
        if elf.is_loadable(file.head(HEAD_SIZE)):
            with file.spooled() as copy, blame(name):
                linkage = elf.Image(copy).linkage
            origin = search_path.installed_folder(name) or "."
            folders |= search_path.reached(linkage.rpath + linkage.runpath, origin)
    own = {name.partition("/")[0] for name in importable}
    siblings = {folder.partition("/")[0] for folder in folders} - own - {".", ".."}
    packages = [name for name in own if f"{name}/__init__.py" in importable] if is_linked else []
    texts = {
        "pyproject.toml": _PYPROJECT,
        **{f"{_PRIVATE}/{name}": Path(__file__).with_name(name).read_text() for name in _PROGRAMS},
        f"{_PRIVATE}/packages": "".join(f"{name}\n" for name in sorted(packages)),
        f"{_PRIVATE}/siblings": "".join(f"{name}\n" for name in sorted(siblings)),
        f"{_PRIVATE}/name": wheel.identity.plain_file_name,
    }
    return contents | {name: Content.of(text.encode()) for name, text in texts.items()}


if __name__ == "__main__":
    main()
