"""Retags and repairs a finished wheel, for `ml_wheel_repair` and for the command alike."""

from mlwheel.rewrite.job import Bundling, Repair, Rewrite, rewrite
from mlwheel.rewrite.retag import Retag

__all__ = ["Bundling", "Repair", "Retag", "Rewrite", "rewrite"]
