"""`gpu-architectures`: each file with a vendor's GPU code has it for the required GPUs."""

from collections.abc import Iterator

from mlwheel import gpus
from mlwheel.audit.subject import Finding, Severity, Subject

_CHECK = "gpu-architectures"


def check(subject: Subject) -> Iterator[Finding]:
    severity: Severity = "error" if subject.options.gpu_architectures else "warning"
    for member, native in subject.natives.items():
        if fault := native.facts.gpu_fault:
            message = f"{fault}, so its architectures are unknown. Waive this if it runs"
            yield Finding(_CHECK, member, message, severity=severity)
    for wanted in map(gpus.check_architecture, subject.options.gpu_architectures):
        files = {
            member: native.facts.gpu_architectures
            for member, native in subject.natives.items()
            if gpus.is_amd(wanted) in map(gpus.is_amd, native.facts.gpu_architectures)
        }
        fix = "Add that to the architectures of the build"
        if not files:
            message = f"no file has code for {wanted} or any other such GPU. {fix}"
            yield Finding(_CHECK, subject.wheel.path.name, message, wanted)
        for member, found in files.items():
            if gpus.satisfying(wanted).isdisjoint(found):
                message = f"it has code for {' '.join(found)}, and none for {wanted}. {fix}"
                yield Finding(_CHECK, member, message, wanted)
