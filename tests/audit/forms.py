"""Makes small wheels, and changes their zip records as other tools might."""

import io
import struct
import zipfile

from tests.support import wheels

INFO, DATA = "demo-1.0.dist-info", "demo-1.0.data"


def make(folder, files=(), name="demo", version="1.0", edit=None, **options):
    """`edit` takes the wheel's path, and returns it if it has changed."""
    files = {"p/a.py": "text"} | dict(files)
    wheel = wheels.make_wheel(folder / "in", name, version, files, **options)
    return (edit and edit(wheel)) or wheel


def field(text):
    return {"metadata": f"{text}\n"}


def members(*names):
    return {"files": {name: name for name in names}}


def entry_points(text):
    return {"files": {f"{INFO}/entry_points.txt": text}}


def script(line):
    return entry_points(f"[console_scripts]\n{line}\n")


def replaced(name, old, new):
    """In a file of .dist-info, whose row in RECORD follows."""

    def edit(wheel):
        before = zipfile.Path(wheel, f"{INFO}/{name}").read_bytes()
        after = before.replace(old, new)
        assert after != before
        rows = [f"{wheels.record_hash(text)},{len(text)}".encode() for text in (before, after)]
        wheels.change(wheel, f"{INFO}/{name}", lambda _: after)
        wheels.change(wheel, f"{INFO}/RECORD", lambda record: record.replace(*rows))

    return {"edit": edit}


def renamed(old, new):
    return {"edit": lambda wheel: wheel.rename(wheel.with_name(wheel.name.replace(old, new)))}


def in_bytes(change):
    def edit(wheel):
        wheel.write_bytes(change(wheel.read_bytes()))

    return {"edit": edit}


def flipped(offset, bits=1):
    def change(content):
        changed = bytearray(content)
        changed[offset] ^= bits
        return changed

    return in_bytes(change)


def zipped(*, folders=(), comment=b"", each=None, streamed=False):
    """Written again by zipfile. `each` has attributes for every entry."""

    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    def change(content):
        output = Pipe() if streamed else io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(output, "w") as new:
            new.comment = comment
            for name in [*old.namelist(), *folders]:
                entry = zipfile.ZipInfo(name)
                for attribute, value in (each or {}).items():
                    setattr(entry, attribute, value)
                new.writestr(entry, b"" if name in folders else old.read(name))
        return output.getvalue()

    return in_bytes(change)


def extra(kind, content):
    return struct.pack("<2H", kind, len(content)) + content


def with_a_gap(content):
    """Before the directory, whose offset is the last field but one."""
    start = int.from_bytes(content[-6:-2], "little")
    return content[:start] + b"more" + content[start:-6] + struct.pack("<IH", start + 4, 0)


def with_a_wrong_count(content):
    return content[:-14] + struct.pack("<2H", 9, 9) + content[-10:]


def flagged_as_patched(content):
    at = content.index(b"PK\1\2") + 8
    return content[:at] + b"\x20" + content[at + 1 :]
