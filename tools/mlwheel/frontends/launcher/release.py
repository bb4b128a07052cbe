"""The official Bazel binary, downloaded and checked by hash."""

import base64
import fnmatch
import hashlib
import http.client
import os
import platform
import urllib.request
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from mlwheel.frontends.launcher.cache import LaunchError, Step, provision, say
from mlwheel.frontends.launcher.pins import FILE, RELEASE_SHA256

_RELEASES = "https://github.com/bazelbuild/bazel/releases/download"
_BLOCK = 1 << 20
_BLOCKS_PER_REPORT = 10
_TIMEOUT_SECONDS = 60


def binary(version: str) -> Path:
    cpu = {"aarch64": "arm64"}.get(platform.machine(), platform.machine())
    machine = f"{platform.system().lower()}-{cpu}"
    pinned = fnmatch.filter(RELEASE_SHA256, f"bazel-{version.replace('x', '*')}-{machine}")
    name = pinned[-1] if pinned else f"bazel-{version}-{machine}"
    version = name.split("-")[1]
    if not pinned:
        raise LaunchError(
            f"{FILE} has no hash for {name}. "
            "Add one, install Bazelisk, or set BAZEL to a Bazel binary."
        )
    return (
        provision(name, f"downloading {name}", lambda step: _download(step, version, name))
        / "bazel"
    )


def _request(version: str, name: str) -> urllib.request.Request:
    """Moves a login from the URL into a header: urllib would take it for part of the host."""
    base = os.environ.get("BAZELISK_BASE_URL") or _RELEASES
    try:
        url = urlsplit(f"{base.rstrip('/')}/{version}/{name}")
        url.port  # noqa: B018 (reading it checks it)
        login, _, host = url.netloc.rpartition("@")
        request = urllib.request.Request(url._replace(netloc=host).geturl())
    except ValueError:
        # The error's text may hold a password.
        raise LaunchError(
            "BAZELISK_BASE_URL is not a URL. In a password, write / ? and # as %2F, %3F and %23."
        ) from None
    if login:
        token = base64.b64encode(unquote_to_bytes(login)).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    return request


def _download(step: Step, version: str, name: str) -> None:
    request = _request(version, name)
    target = step.folder / "bazel"
    digest = hashlib.sha256()
    try:
        with (
            urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as reply,
            target.open("wb") as file,
        ):
            for count, block in enumerate(iter(lambda: reply.read(_BLOCK), b""), start=1):
                digest.update(block)
                file.write(block)
                if count % _BLOCKS_PER_REPORT == 0:
                    say(f"  {count} MiB")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise LaunchError(
            f"could not download {name}: {error}. Set BAZELISK_BASE_URL to a mirror, "
            "install micromamba, or set BAZEL to a Bazel binary."
        ) from None
    if digest.hexdigest() != RELEASE_SHA256[name]:
        raise LaunchError(
            f"refusing the download of {name}: its sha256 is {digest.hexdigest()}, "
            f"and the pin is {RELEASE_SHA256[name]}."
        )
    target.chmod(0o755)
