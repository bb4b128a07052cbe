"""Copies a static archive, and gives one symbol in it default visibility."""

import mmap
import shutil
from pathlib import Path

from mlwheel.actions.request import Request
from mlwheel.elf import objects

_VISIBILITY = 0b11


def run(request: Request) -> None:
    shutil.copyfile(request["archive"], request["output"])
    with Path(request["output"]).open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        if content.find(request["symbol"].encode()) < 0:
            return
        for start in objects.objects_in(content):
            for symbol in objects.symbols(content, start):
                if symbol.name == request["symbol"]:
                    content[symbol.visibility_at] &= ~_VISIBILITY
