"""The validation action: fails if the audit's report has an error, and shows any warning."""

import json
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import ReportError


@dataclass(frozen=True)
class ValidateRequest:
    json: Path
    output: Path
    text: Path


def run(request: ValidateRequest) -> str:
    findings = json.loads(request.json.read_bytes())["findings"]
    text = request.text.read_text(encoding="utf-8")
    if any(finding["severity"] == "error" for finding in findings):
        raise ReportError(
            f"{text}The full report is {request.json}. To accept a finding, add "
            '`waivers = {"CHECK:FILE": "the reason"}`.'
        )
    request.output.touch()
    return text if findings else ""
