"""Keeps a repair from leading a file away from the library that it loads on this machine."""

import posixpath

from mlwheel.base.errors import InputError
from mlwheel.bundle.search import NotFoundError, Query, Search, marks_of
from mlwheel.formats.elf import Image, machine
from mlwheel.native import search_path
from mlwheel.wheel import Wheel


def check_copy(wheel: Wheel, search: Search, image: Image, name: str, folder: str) -> None:
    entries = filter(search_path.is_absolute, search_path.cleaned(image.linkage.search_path))
    try:
        found = search.find(Query(name, machine.cpu(image), (), tuple(entries)))
    except NotFoundError:
        return
    for member, copy in wheel.files.items() if found.is_chosen else ():
        if (search_path.folder_of(member), posixpath.basename(member)) == (folder, name):
            with copy.spooled() as content:
                marks = {copy.sha256(), machine.build_id(Image(content))}
            if marks.isdisjoint(marks_of(found.path)):
                raise InputError(
                    f"it loads {found.path}, and the wheel's {member} is another library. "
                    f"Pass --bundle to keep the first, or --add-runpath {folder} for the second"
                )
