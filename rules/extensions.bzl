"""Module extensions: pinned pip packages, torch releases and versions. See docs/packages.md."""

load("//rules/private/repo:pip_extension.bzl", _pip = "pip")
load("//rules/private/repo:torch_extension.bzl", _torch = "torch")
load("//rules/private/repo:version_extension.bzl", _version = "version")

pip = _pip
torch = _torch
version = _version
