from acme._core import square

__all__ = ["square"]
__version__ = "unreleased"
