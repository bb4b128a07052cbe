"""Evaluates the operations that the dialects in `pocketlib.ir` register."""

from pocketlib._core import evaluate

__all__ = ["evaluate"]
