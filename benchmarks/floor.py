"""The least that checking some native files takes: floor.py WHEEL GLOB inflates and hashes them."""

import fnmatch
import hashlib
import sys
import zipfile

from zlib_ng import zlib_ng


def main(wheel: str, pattern: str) -> None:
    vars(zipfile).update(zlib=zlib_ng, crc32=zlib_ng.crc32)
    with zipfile.ZipFile(wheel) as archive:
        for name in fnmatch.filter(archive.namelist(), pattern):
            with archive.open(name) as content:
                digest = hashlib.sha256()
                while block := content.read(1 << 20):
                    digest.update(block)


if __name__ == "__main__":
    main(*sys.argv[1:])
