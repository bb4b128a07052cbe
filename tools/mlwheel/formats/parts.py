"""The parts of a native file that a wheel could do without, or hold in fewer bytes."""

from typing import NamedTuple

AMD_BUNDLES = "AMD GPU code, compressed for several architectures at once"
DEBUG = "debug data"
EXPORTS = "dynamic symbols"
LEFT_OVER = "GPU code left over from -rdc"
SYMBOLS = "symbol names"


class Part(NamedTuple):
    kind: str
    """One of the above, or else the GPU architecture that it has code for."""
    extent: range
    is_plain_cuda: bool = False
    """Whether nvcc was not told to compress it."""
