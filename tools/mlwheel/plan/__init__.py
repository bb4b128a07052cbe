"""Decides what a wheel is to be, from Bazel's graph or from a finished wheel."""

from mlwheel.plan.finished import plan_repair, plan_retag
from mlwheel.plan.request import Bundling, Request, Retag
from mlwheel.plan.wheel_plan import WheelPlan
