"""A fault in one wheel gets its line, and the command goes on to the next."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mlwheel.base.errors import InputError, describe


class Faults:
    status = 0

    @contextmanager
    def reported(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            print(f"mlwheel: error: {describe(error)}", file=sys.stderr)
            self.status = 1
