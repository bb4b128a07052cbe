"""Extensions for torch."""

load("//rules/private/abi:torch_extension.bzl", _torch_extension = "torch_extension")

torch_extension = _torch_extension
