"""Failure tests under the settings that concern CUDA."""

load("//tests/analysis:failures.bzl", "fails_under")

_ARCHS = str(Label("//rules/settings:cuda_archs"))
_VERSION = str(Label("//rules/settings:cuda_version"))

fails_with_bad_archs_test = fails_under({_ARCHS: ["sm_80", "hopper"]})
fails_with_cuda_12_test = fails_under({_VERSION: "12.4"})
fails_with_unknown_cuda_test = fails_under({_VERSION: "13.1"})
