"""Small wheels that need libraries from outside, and ways to look at the repaired ones."""

import hashlib
import json
import re
import zipfile

from tests.support import binaries, wheels
from tests.support.command import mlwheel, refusal

TAG = "py3-none-linux_x86_64"


def calling(function, *libraries, add=0):
    """A source and flags for `function`, which sums the functions named after the libraries."""
    names = [library.name.partition(".")[0].removeprefix("lib") for library in libraries]
    declared = "".join(f"int {name}(void);" for name in names)
    total = " + ".join([str(add), *(f"{name}()" for name in names)])
    return f"{declared} int {function}(void) {{ return {total}; }}", *libraries


def chain(folder, value=40, *flags):
    """libouter.so.1, which finds libinner.so.2 beside it, and returns two more than that."""
    source = f"int inner(void) {{ return {value}; }}"
    real = binaries.library(folder / "libinner.so.2.5", source, *flags, soname="libinner.so.2")
    (inner := folder / "libinner.so.2").symlink_to(real.name)
    outer = calling("outer", inner, add=2)
    return binaries.library(folder / "libouter.so.1", *outer, "-Wl,-rpath,$ORIGIN")


def wheel_needing(folder, *libraries, name="acme", flags=(), more=(), tag=TAG, **options):
    """Its NAME/core.so has `answer`."""
    core = binaries.library(folder / name / "core.so", *calling("answer", *libraries), *flags)
    files = {f"{name}/core.so": core, **dict(more)}
    return wheels.make_wheel(folder, name, "1.0", files, tag=tag, **options)


def bundle(wheel, folder, *options, **how):
    """The output, and the summary."""
    result = mlwheel("repair", "--bundle", "-w", folder, wheel, *options, **how)
    assert result.stderr == ""
    (output,) = folder.iterdir()
    wheels.validate(output)
    return output, result.stdout


def bundled(wheel):
    """Without the folder and the hashes."""
    names = (name for name in wheels.names(wheel) if re.match(r"[^/]*\.libs/.", name))
    return sorted(re.sub(r".*/|-[0-9a-f]{8}(?=\.)", "", name) for name in names)


def sbom(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".cdx.json"))
        return json.loads(archive.read(name))


def answer(wheel, folder):
    return binaries.load(wheels.unpack(wheel, folder) / "acme/core.so")


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def refused(wheel, *options, **how):
    line = refusal("repair", "--bundle", wheel, "-w", wheel.parent / "out", *options, **how)
    assert not (wheel.parent / "out").exists()
    return line
