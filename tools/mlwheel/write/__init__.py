"""Carries out the plan of a wheel, whether Bazel's graph or a finished wheel has filled it."""
