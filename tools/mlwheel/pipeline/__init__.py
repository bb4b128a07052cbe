"""Carries out the plan of a wheel, whether Bazel's graph or a finished wheel has filled it."""

from mlwheel.pipeline.natives import Edited, edit_native, is_native
from mlwheel.pipeline.plan import ImportRoots, WheelPlan
from mlwheel.pipeline.steps import carry_out

__all__ = ["Edited", "ImportRoots", "WheelPlan", "carry_out", "edit_native", "is_native"]
