"""Building, repairing, testing and publishing wheels."""

load("//rules/private/wheel:dist.bzl", _ml_wheel_dist = "ml_wheel_dist")
load("//rules/private/wheel:matrix.bzl", _ml_wheel_matrix = "ml_wheel_matrix")
load("//rules/private/wheel:repair.bzl", _ml_wheel_repair = "ml_wheel_repair")
load("//rules/private/wheel:sdist.bzl", _ml_sdist = "ml_sdist")
load("//rules/private/wheel:stubs.bzl", _ml_stubs = "ml_stubs")
load("//rules/private/wheel:test.bzl", _ml_wheel_test = "ml_wheel_test")
load("//rules/private/wheel:wheel.bzl", _ml_wheel = "ml_wheel")

ml_sdist = _ml_sdist
ml_stubs = _ml_stubs
ml_wheel = _ml_wheel
ml_wheel_dist = _ml_wheel_dist
ml_wheel_matrix = _ml_wheel_matrix
ml_wheel_repair = _ml_wheel_repair
ml_wheel_test = _ml_wheel_test
