"""What a wheel's Python files suggest about how its libraries get opened.

It is a search of their text, so it can only turn an error into a warning, or into nothing.
"""

from functools import cached_property

from mlwheel.wheel import Wheel

_OPENING = b"CDLL( LoadLibrary( dlopen( load_library( setdlopenflags( LD_PRELOAD".split()


class PythonCode:
    def __init__(self, wheel: Wheel) -> None:
        self._files = [file for name, file in wheel.files.items() if name.endswith(".py")]

    def opens(self, library: str = "") -> bool:
        """Whether a file opens libraries itself, and names this one, as in "cublas"."""
        return self.opens_with(library.rpartition("/")[2].removeprefix("lib").partition(".so")[0])

    def opens_with(self, word: str) -> bool:
        return any(word.encode(errors="replace") in text for text in self._opening)

    def mentions(self, word: str) -> bool:
        return any(word.encode(errors="replace") in file.read() for file in self._files)

    @cached_property
    def _opening(self) -> list[bytes]:
        texts = (file.read() for file in self._files)
        return [text for text in texts if any(call in text for call in _OPENING)]
