"""`gpu-architectures`: each file with a vendor's GPU code has it for the required GPUs."""

import re
from collections.abc import Iterator

from mlwheel.audit.subject import Finding, Severity, Subject
from mlwheel.errors import InputError

_CHECK = "gpu-architectures"


def check_architecture(text: str) -> str:
    if not re.fullmatch(r"(sm|compute)_\d+[af]?|gfx[0-9a-f]+(-\d+)?(-generic)?", text):
        raise InputError(f"{text!r} is not a GPU architecture such as sm_90, compute_120 or gfx942")
    return text


def check(subject: Subject) -> Iterator[Finding]:
    severity: Severity = "error" if subject.options.gpu_architectures else "warning"
    for member, native in subject.natives.items():
        if fault := native.facts.gpu_fault:
            message = f"{fault}, so its architectures are unknown. Waive this if it runs"
            yield Finding(_CHECK, member, message, severity=severity)
    for wanted in map(check_architecture, subject.options.gpu_architectures):
        is_amd = wanted.startswith("gfx")
        files = {
            member: native.facts.gpu_architectures
            for member, native in subject.natives.items()
            if any(name.startswith("gfx") == is_amd for name in native.facts.gpu_architectures)
        }
        fix = "Add that to the architectures of the build"
        if not files:
            message = f"no file has code for {wanted} or any other such GPU. {fix}"
            yield Finding(_CHECK, subject.wheel.path.name, message, wanted)
        # Code for sm_90a or sm_100f runs on the GPU that sm_90 or sm_100 stands for.
        serving = {wanted} if is_amd else {wanted, f"{wanted}a", f"{wanted}f"}
        for member, found in files.items():
            if serving.isdisjoint(found):
                message = f"it has code for {' '.join(found)}, and none for {wanted}. {fix}"
                yield Finding(_CHECK, member, message, wanted)
