"""The smallest wheel with native code."""

from ._core import gcd

__all__ = ["gcd"]
