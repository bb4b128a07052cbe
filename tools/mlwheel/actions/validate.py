"""The validation action: fails if the audit's report has an error, and shows any warning."""

import json
from pathlib import Path

from mlwheel.actions.request import Request
from mlwheel.errors import ReportError


def run(request: Request) -> str:
    findings = json.loads(Path(request["json"]).read_bytes())["findings"]
    text = Path(request["text"]).read_text(encoding="utf-8")
    if any(finding["severity"] == "error" for finding in findings):
        raise ReportError(
            f"{text}The full report is {request['json']}. To accept a finding, add "
            '`waivers = {"CHECK:FILE": "the reason"}`.'
        )
    Path(request["output"]).touch()
    return text if findings else ""
