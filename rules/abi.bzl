"""Extensions that are built once for each release of a framework."""

load("//rules/private/abi:extension.bzl", _ml_abi_extension = "ml_abi_extension")
load("//rules/private/abi:independent.bzl", _ml_abi_independent = "ml_abi_independent")

ml_abi_extension = _ml_abi_extension
ml_abi_independent = _ml_abi_independent
