"""Makes a wheel that needs deep trees of Debian's libraries."""

import subprocess
from pathlib import Path

# git, apt and g++ bring these.
_LIBRARIES = ("libcurl-gnutls.so.4", "libsystemd.so.0", "libmpc.so.3", "libisl.so.23")
_FILES = {
    "METADATA": "Metadata-Version: 2.1\nName: deep\nVersion: 1\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n",
}


def make_wheel(folder: Path) -> Path:
    tree = folder / "tree"
    (tree / "deep-1.dist-info").mkdir(parents=True)
    for name, text in _FILES.items():
        (tree / "deep-1.dist-info" / name).write_text(text)
    compiler = ["gcc", "-shared", "-xc", "/dev/null", "-o", str(tree / "deep.so")]
    subprocess.run([*compiler, "-Wl,--no-as-needed", *(f"-l:{n}" for n in _LIBRARIES)], check=True)
    pack = ["wheel", "pack", str(tree), "-d", str(tree)]
    subprocess.run(pack, check=True, stdout=subprocess.DEVNULL)
    return next(tree.glob("*.whl"))
