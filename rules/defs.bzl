"""Rules for wheels that hold native code. docs/reference.md lists their attributes."""

load("//rules/private:abi_extension.bzl", _ml_abi_extension = "ml_abi_extension")
load("//rules/private:abi_independent.bzl", _ml_abi_independent = "ml_abi_independent")
load("//rules/private:dist.bzl", _ml_wheel_dist = "ml_wheel_dist")
load("//rules/private:extension.bzl", _ml_extension = "ml_extension")
load("//rules/private:matrix.bzl", _ml_wheel_matrix = "ml_wheel_matrix")
load("//rules/private:repair.bzl", _ml_wheel_repair = "ml_wheel_repair")
load("//rules/private:shared_library.bzl", _ml_shared_library = "ml_shared_library")
load("//rules/private:torch_extension.bzl", _torch_extension = "torch_extension")
load("//rules/private:wheel.bzl", _ml_wheel = "ml_wheel")
load("//rules/private:wheel_test.bzl", _ml_wheel_test = "ml_wheel_test")

ml_abi_extension = _ml_abi_extension
ml_abi_independent = _ml_abi_independent
ml_extension = _ml_extension
ml_shared_library = _ml_shared_library
ml_wheel = _ml_wheel
ml_wheel_dist = _ml_wheel_dist
ml_wheel_matrix = _ml_wheel_matrix
ml_wheel_repair = _ml_wheel_repair
ml_wheel_test = _ml_wheel_test
torch_extension = _torch_extension
