"""The result of an audit, as JSON and as text."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from mlwheel.audit.findings import Finding
from mlwheel.base.text import count, printable, size

_MOST_SHOWN = 10


@dataclass(frozen=True)
class Report:
    wheel: str
    findings: list[Finding]
    lowest_platform_tag: str | None = None
    """None if the wheel is too damaged to tell."""
    lowest_platform_tag_reason: str = ""
    gpu_architectures: dict[str, list[str]] = field(default_factory=dict)
    waived: list[tuple[Finding, str]] = field(default_factory=list)
    hiding_saves: dict[str, int] = field(default_factory=dict)
    """For each extension that another rule linked, the bytes that its needless exports take."""

    @property
    def has_errors(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "findings": [finding.to_json() for finding in self.findings],
            "waived": [finding.to_json() | {"reason": reason} for finding, reason in self.waived],
        }

    def to_text(self) -> str:
        return "".join(f"{printable(line)}\n" for line in self._lines())

    def _lines(self) -> Iterator[str]:
        if self.lowest_platform_tag is None:
            first, *others = self.findings
            where = "" if first.file == self.wheel else f"{first.file}: "
            more = f" ({count(len(others), 'more fault')}: see the JSON form)" if others else ""
            yield f"{self.wheel}: error [{first.check}] {where}{first.message}{more}"
            return
        tally = Counter(finding.severity for finding in self.findings)
        counts = f"{count(tally['error'], 'error')}, {count(tally['warning'], 'warning')}"
        yield f"{self.wheel}: {counts}" + (f", {len(self.waived):,} waived" if self.waived else "")
        ordered = sorted(self.findings, key=lambda finding: (finding.severity, finding.check))
        for (severity, check), group in itertools.groupby(ordered, lambda f: (f.severity, f.check)):
            findings = list(group)
            for finding in findings[:_MOST_SHOWN]:
                where = "" if finding.file == self.wheel else f"{finding.file}: "
                yield f"  {severity} [{check}] {where}{finding.message}"
            if rest := findings[_MOST_SHOWN:]:
                yield f"  {severity} [{check}] and {len(rest):,} more, which the JSON form lists"
        reason = self.lowest_platform_tag_reason
        since = f", since {reason}" if reason else ""
        yield f"  lowest platform tag: {self.lowest_platform_tag}{since}"
        for file, saved in self.hiding_saves.items():
            yield (
                f"  hiding the symbols of {file} would save at least {size(saved)} installed: "
                "name it in the `binary` of an `ml_extension`"
            )
        files: dict[str, list[str]] = {}
        for file, architectures in self.gpu_architectures.items():
            files.setdefault(" ".join(architectures), []).append(file)
        for text, (file, *rest_of_files) in files.items():
            also = f" and {count(len(rest_of_files), 'other file')}" if rest_of_files else ""
            yield f"  GPU code in {file}{also}: {text}"
