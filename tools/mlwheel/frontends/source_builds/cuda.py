"""CUDA's versions and compute capabilities, as XLA's Bazel rules spell them."""

import re
from collections.abc import Iterable

from mlwheel.base.errors import InputError
from mlwheel.base.gpus import Nvidia, parse_nvidia
from mlwheel.providers.layout import built_in_names

# The rules look a version up as text. Which releases they list depends on the checkout, but each
# has one of these forms.
_NUMBER = "(0|[1-9][0-9]*)"
_RELEASES = {
    "CUDA": (rf"11\.8|(1[2-9]|[2-9][0-9])\.{_NUMBER}\.{_NUMBER}", "12.8.1"),
    "cuDNN": (rf"8\.9\.{_NUMBER}(\.{_NUMBER})?|(9|[1-9][0-9])\.{_NUMBER}\.{_NUMBER}", "9.8.0"),
    "NCCL": (rf"[2-9]\.{_NUMBER}\.{_NUMBER}", "2.27.7"),
}
_FIRST_BLACKWELL, _FIRST_CUDA_FOR_BLACKWELL = 100, [12, 8]
_OLDEST_IN_CUDA_13 = 75


def check_version(text: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+)*", text):
        raise InputError(f"{text!r} is not a version such as 12.8.1")
    return text


def check_release(toolkit: str, version: str | None, bazel_options: Iterable[str]) -> None:
    form, example = _RELEASES[toolkit]
    local = f"LOCAL_{toolkit.upper()}_PATH"
    if version and not re.fullmatch(form, version) and not any(local in o for o in bazel_options):
        raise InputError(
            f"the hermetic {toolkit} has no release {version}. Name one in full, such as "
            f"{example}, or your own copy with --bazel_options=--repo_env={local}=DIR"
        )


def check_capabilities(text: str) -> str:
    architectures(text)
    return text


def architectures(capabilities: str) -> tuple[str, ...]:
    """As the audit names them."""
    return tuple(str(_parse(name)) for name in capabilities.split(","))


def _parse(name: str) -> Nvidia:
    gpu = parse_nvidia(name)
    if not (gpu and name.isascii() and len(gpu.digits) in (2, 3)):
        raise InputError(f"{name!r} is not a compute capability: write sm_90,compute_120 or 8.6")
    if gpu.suffix == "f":
        raise InputError(f"XLA's CUDA rules refuse a family such as {name}: write {name[:-1]}")
    return gpu


def check_supported(capabilities: str, cuda_version: str) -> None:
    version = [int(number) for number in cuda_version.split(".")]
    for gpu in map(_parse, capabilities.split(",")):
        number = int(gpu.digits)
        if number >= _FIRST_BLACKWELL and len(version) > 1 and version < _FIRST_CUDA_FOR_BLACKWELL:
            raise InputError(f"CUDA {cuda_version} cannot compile for {gpu}. Use 12.8 or newer")
        if number < _OLDEST_IN_CUDA_13 and version[0] >= 13:
            raise InputError(f"CUDA {cuda_version} no longer compiles for {gpu}. Use CUDA 12")


def layout(major: str) -> str | None:
    return f"cuda{major}" if f"cuda{major}" in built_in_names() else None
