"""The tool behind py_wheel, which Debian's rules_python package leaves out.

It takes the arguments that py_wheel 0.22.1 passes and writes a plain wheel. Only bazelw's
copy of Debian's package uses it; upstream's module has its own.
"""

import argparse
import base64
import csv
import hashlib
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO


class Wheel:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.record: list[tuple[str, str, int | str]] = []

    def add(self, name: str, source: IO[bytes]) -> None:
        info = zipfile.ZipInfo(name)
        info.compress_type = zipfile.ZIP_DEFLATED
        info.external_attr = 0o100644 << 16
        digest = hashlib.sha256()
        with source, self.archive.open(info, "w", force_zip64=True) as member:
            while block := source.read(1 << 20):
                digest.update(block)
                member.write(block)
        encoded = base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")
        self.record.append((name, f"sha256={encoded}", info.file_size))

    def add_text(self, name: str, text: str) -> None:
        self.add(name, io.BytesIO(text.encode()))

    def add_record(self, name: str) -> None:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([*self.record, (name, "", "")])
        self.add_text(name, text.getvalue())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("name", "version", "python_tag", "abi", "platform"):
        parser.add_argument(f"--{name}", required=True)
    for name in ("out", "name_file", "input_file_list", "metadata_file"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    for name in ("entry_points", "description", "volatile_status", "stable_status"):
        parser.add_argument(f"--{name}_file", type=Path)
    for name in ("strip_path_prefix", "extra_distinfo_file"):
        parser.add_argument(f"--{name}", action="append", default=[])
    return parser.parse_args()


def expand(name: str, path: Path) -> Iterator[tuple[str, Path]]:
    if path.is_dir():
        for child in sorted(path.iterdir()):
            yield from expand(f"{name}/{child.name}", child)
    else:
        yield name, path


def main() -> None:
    args = parse_arguments()
    for status in filter(None, [args.volatile_status_file, args.stable_status_file]):
        for line in status.read_text("utf-8").splitlines():
            key, _, value = line.partition(" ")
            args.version = args.version.replace(f"{{{key}}}", value)
    name_parts = args.out.name.split("-")
    name_parts[1] = re.sub(r"[^\w.]+", "_", args.version)
    dist_info = "-".join(name_parts[:2]) + ".dist-info"
    metadata = args.metadata_file.read_text("utf-8") + f"Version: {args.version}\n"
    if args.description_file:
        metadata += "\n" + args.description_file.read_text("utf-8")

    with zipfile.ZipFile(args.out, "w") as archive:
        wheel = Wheel(archive)
        for line in sorted(args.input_file_list.read_text("utf-8").splitlines()):
            root, _, source = line.partition(";")
            for name, path in expand(root, Path(source)):
                prefix = next((p for p in args.strip_path_prefix if name.startswith(p)), "")
                wheel.add(name.removeprefix(prefix).lstrip("/"), path.open("rb"))
        wheel.add_text(
            f"{dist_info}/WHEEL",
            "Wheel-Version: 1.0\nGenerator: bazelw-wheelmaker\n"
            f"Root-Is-Purelib: {str(args.platform == 'any').lower()}\n"
            f"Tag: {args.python_tag}-{args.abi}-{args.platform}\n",
        )
        wheel.add_text(f"{dist_info}/METADATA", metadata)
        if args.entry_points_file:
            wheel.add(f"{dist_info}/entry_points.txt", args.entry_points_file.open("rb"))
        for extra in args.extra_distinfo_file:
            name, _, source = extra.partition(";")
            wheel.add(f"{dist_info}/{name}", Path(source).open("rb"))  # noqa: SIM115
        wheel.add_record(f"{dist_info}/RECORD")
    args.name_file.write_text("-".join(name_parts))


if __name__ == "__main__":
    main()
