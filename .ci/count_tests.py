"""Prints `N passed, N failed` for the test cases in Bazel's build event files."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree


def count_result(result: dict[str, Any]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            for case in ElementTree.parse(unquote(urlsplit(output["uri"]).path)).iter("testcase"):
                is_bad = any(child.tag in ("failure", "error", "skipped") for child in case)
                counts["failed" if is_bad else "passed"] += 1
    # A test that crashed or timed out may have reported no case.
    if result["status"] != "PASSED" and not counts["failed"]:
        counts["failed"] = 1
    return counts


def main() -> None:
    counts: Counter[str] = Counter()
    for path in sys.argv[1:]:
        for event in map(json.loads, Path(path).read_text(encoding="utf-8").splitlines()):
            if "testResult" in event:
                counts += count_result(event["testResult"])
            elif event["id"].keys() & {"targetCompleted", "targetConfigured"}:
                # A target that did not build ran no case.
                is_built = "configured" in event or event.get("completed", {}).get("success")
                counts["failed"] += not is_built
    print(f"{counts['passed']} passed, {counts['failed']} failed")


if __name__ == "__main__":
    main()
