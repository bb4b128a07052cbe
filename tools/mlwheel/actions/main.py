"""Runs one action, or serves many as a persistent worker, which saves each its imports."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from mlwheel.actions import assemble, index, pack, repair
from mlwheel.actions.request import Request
from mlwheel.errors import InputError, describe

_ACTIONS: dict[str, Callable[[Request], None]] = {
    "assemble": assemble.run,
    "index": index.run,
    "pack": pack.run,
    "repair": repair.run,
}


def run(arguments: list[str]) -> str:
    """Returns the error message, if there is one."""
    action, request = arguments
    try:
        _ACTIONS[action](json.loads(Path(request).read_bytes()))
    except (InputError, OSError) as error:
        return f"error: {describe(error)}"
    return ""


def serve() -> None:
    for line in sys.stdin.buffer:
        work = json.loads(line)
        message = run(work["arguments"])
        reply = {"exitCode": int(bool(message)), "output": message}
        print(json.dumps(reply | {"requestId": work.get("requestId", 0)}), flush=True)


def main() -> None:
    if "--persistent_worker" in sys.argv:
        serve()
    else:
        flag_file = Path(sys.argv[1].removeprefix("@"))
        sys.exit(run(flag_file.read_text(encoding="utf-8").splitlines()) or 0)


if __name__ == "__main__":
    main()
