"""A progress bar on a terminal, and silence in a log."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from mlwheel.base.progress import Progress

_COLUMNS = 79


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Progress()
        return

    # Imported here because it adds a tenth to a retag that has no bar to draw.
    from tqdm import tqdm

    lock = threading.Lock()

    class Bar(Progress):
        def begin(self, stage: str, total_bytes: int) -> None:
            bar.set_description(stage, refresh=False)
            bar.reset(total_bytes)

        def advance(self, done_bytes: int) -> None:
            with lock:
                bar.update(done_bytes)

    shape = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(total=1, bar_format=shape, leave=False, ncols=_COLUMNS, nrows=2) as bar:
        yield Bar()
