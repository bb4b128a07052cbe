"""Asks the system's package manager where libraries come from."""

import platform
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from mlwheel.wheel.sbom import Origin

_DEBIAN_LICENCE = re.compile(r"^Files:\s*(?!\s|debian/)(?:.+\n)+?License: *(\S.*?) *$", re.M)


def owners(paths: Sequence[Path]) -> dict[Path, Origin]:
    """Only those that a package owns."""
    return dict([*_from_rpm(paths), *_from_dpkg(paths)]) if paths else {}


def _from_dpkg(paths: Sequence[Path]) -> Iterator[tuple[Path, Origin]]:
    # With a merged /usr, dpkg knows a file by either path.
    spelt = {text: path for path in paths for text in (str(path), str(path).removeprefix("/usr"))}
    patterns = [re.sub(r"[][*?\\]", r"\\\g<0>", text) for text in spelt]
    owned = {}
    for line in _output("dpkg-query", "--search", *patterns).splitlines():
        package, _, text = line.partition(": ")
        if text in spelt and " " not in package:
            owned[spelt[text]] = package
    form = "${binary:Package} ${Package} ${Version} ${Architecture}\n"
    rows = _output("dpkg-query", "--show", f"--showformat={form}", *owned.values()) if owned else ""
    known = {key: fields for key, *fields in map(str.split, rows.splitlines())}
    for path, package in owned.items():
        name, version, cpu = known[package]
        notice = Path("/usr/share/doc", name, "copyright")
        text = notice.read_text("utf-8", "replace") if notice.is_file() else ""
        licences = tuple(sorted(set(_DEBIAN_LICENCE.findall(text))))
        yield path, Origin(name, version, _purl("deb", name, version, cpu), licenses=licences)


def _from_rpm(paths: Sequence[Path]) -> Iterator[tuple[Path, Origin]]:
    form = "%{NAME}\t%{VERSION}-%{RELEASE}\t%{ARCH}\t%{LICENSE}\n"
    for path in paths:
        row = _output("rpm", "--query", f"--queryformat={form}", "--file", str(path))
        if found := re.match(r"(.+)\t(.+)\t(.+)\t(.+)", row):
            name, version, cpu, licence = found.groups()
            yield path, Origin(name, version, _purl("rpm", name, version, cpu), licenses=(licence,))


def _purl(kind: str, name: str, version: str, cpu: str) -> str:
    vendor = "unknown"
    with suppress(OSError):
        vendor = platform.freedesktop_os_release()["ID"]
    return f"pkg:{kind}/{quote(vendor)}/{quote(name)}@{quote(version, safe=':')}?arch={quote(cpu)}"


def _output(program: str, *arguments: str) -> str:
    """Each of these fails if one file has no owner, and still reports the others."""
    if not shutil.which(program):
        return ""
    command = [program, *arguments]
    return subprocess.run(command, capture_output=True, errors="replace", check=False).stdout
