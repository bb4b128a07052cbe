"""Downloads with py-rattler, on a host that has no conda client. It reads no .condarc."""

from __future__ import annotations

import asyncio
import os
import re
import sys
import urllib.request
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

from repo.conda_package import Package, channel_error

# In conda's order. py-rattler itself reads only SSL_CERT_FILE and SSL_CERT_DIR.
_CERTIFICATES = ("CONDA_SSL_VERIFY", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_ADVICE = (
    "Name a mirror in CONDA_CHANNEL_ALIAS, a proxy in HTTPS_PROXY or certificates in "
    "SSL_CERT_FILE. Or put micromamba, mamba or conda on PATH, which read your .condarc."
)


def unpack(site_packages: str, packages: Sequence[Package], cache: Path) -> list[Path]:
    """Each package's folder, checked by its archive's hash."""
    sys.path.insert(0, site_packages)
    from rattler import Channel
    from rattler.networking import Client
    from rattler.package_streaming import download_to_path, extract

    if bundles := [os.environ[n] for n in _CERTIFICATES if Path(os.getenv(n, "")).is_file()]:
        os.environ["SSL_CERT_FILE"] = bundles[0]
    alias = os.environ.get("CONDA_CHANNEL_ALIAS", "").rstrip("/")
    channel = f"{alias}/conda-forge" if alias else Channel("conda-forge").base_url.rstrip("/")
    for package in packages:
        url, archive = f"{channel}/{package.path}", cache / package.file_name
        try:
            asyncio.run(download_to_path(Client.default_client(), url, archive))
        except (RuntimeError, ValueError) as error:
            cause = _connection_fault(url) or error
            raise channel_error(f"Cannot download {url}: {cause}\n{_ADVICE}") from None
        package.check(archive)
        extract(archive, cache / package.stem)
    return [cache / package.stem for package in packages]


def _connection_fault(url: str) -> str:
    """py-rattler has the same words for an unknown host, a closed port and a bad certificate."""
    try:
        without_login = re.sub(r"(?<=://)[^/]+@", "", url)
        urllib.request.urlopen(without_login, timeout=30).close()
    except (OSError, ValueError, HTTPException) as error:
        return "" if isinstance(error, HTTPError) else str(getattr(error, "reason", error))
    return ""
