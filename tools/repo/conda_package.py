"""A pinned file of conda-forge."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from repo.host import HostError, sha256, without_credentials

_TOKEN = re.compile(r"(?<=/t/)[^/\s]+")


@dataclass(frozen=True)
class Package:
    path: str
    """Within the channel, such as noarch/tzdata-2026c-h151e31d_0.conda."""
    sha256: str

    @property
    def file_name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return re.sub(r"\.(conda|tar\.bz2)$", "", self.file_name)

    @property
    def name(self) -> str:
        return self.stem.rsplit("-", 2)[0]

    def check(self, archive: Path) -> None:
        if (found := sha256(archive)) != self.sha256:
            raise HostError(f"{self.file_name} has sha256 {found}, and its pin is {self.sha256}")


def channel_error(message: str) -> HostError:
    """A channel's URL may hold a token in its path, besides a password."""
    return HostError(_TOKEN.sub("****", without_credentials(message)))
