"""Carries out the plan of a wheel, whether Bazel's graph or a finished wheel has filled it."""

from mlwheel.write.natives import Edited, edit_native, is_native
from mlwheel.write.plan import ImportRoots, WheelPlan
from mlwheel.write.steps import carry_out

__all__ = ["Edited", "ImportRoots", "WheelPlan", "carry_out", "edit_native", "is_native"]
