"""Extensions and operator libraries for torch."""

load("//rules/private/frameworks/torch:extension.bzl", _torch_extension = "torch_extension", _torch_library = "torch_library")

torch_extension = _torch_extension
torch_library = _torch_library
