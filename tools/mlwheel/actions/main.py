"""Runs one action, or serves many as a persistent worker, which saves each its imports."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from mlwheel.actions import (
    assemble,
    audit,
    copies,
    headers,
    index,
    pack,
    repair,
    symbols,
    torch_headers,
    unhide,
    validate,
)
from mlwheel.actions.request import Request
from mlwheel.errors import InputError, describe

_ACTIONS: dict[str, Callable[[Request], str | None]] = {
    "assemble": assemble.run,
    "audit": audit.run,
    "copies": copies.run,
    "headers": headers.run,
    "index": index.run,
    "pack": pack.run,
    "repair": repair.run,
    "symbols": symbols.run,
    "torch_headers": torch_headers.run,
    "unhide": unhide.run,
    "validate": validate.run,
}


def run(arguments: list[str]) -> tuple[int, str]:
    """Returns the exit status, and what to show the user."""
    action, request = arguments
    try:
        return 0, _ACTIONS[action](json.loads(Path(request).read_bytes())) or ""
    except (InputError, OSError) as error:
        return 1, f"error: {describe(error)}\n"


def serve() -> None:
    for line in sys.stdin.buffer:
        work = json.loads(line)
        status, message = run(work["arguments"])
        reply = {"exitCode": status, "output": message}
        print(json.dumps(reply | {"requestId": work.get("requestId", 0)}), flush=True)


def main() -> None:
    if "--persistent_worker" in sys.argv:
        serve()
    else:
        flag_file = Path(sys.argv[1].removeprefix("@"))
        status, message = run(flag_file.read_text(encoding="utf-8").splitlines())
        sys.stderr.write(message)
        sys.exit(status)


if __name__ == "__main__":
    main()
