"""Retags and repairs a finished wheel, for `ml_wheel_repair` and for the command alike."""

from mlwheel.rewrite.job import Rewrite, rewrite
from mlwheel.rewrite.repair import Repair, Repaired
from mlwheel.rewrite.retag import Retag

__all__ = ["Repair", "Repaired", "Retag", "Rewrite", "rewrite"]
