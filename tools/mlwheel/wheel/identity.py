"""A wheel's names: of its file, and of its .dist-info and .data folders."""

import itertools
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from mlwheel.base.errors import InputError, refusing
from mlwheel.wheel.headers import Headers
from mlwheel.wheel.variant import LABEL

_BUILD_TAG = re.compile(r"[0-9][A-Za-z0-9_.]*")
_TAG_SET = re.compile(r"[A-Za-z0-9_]+(\.[A-Za-z0-9_]+)*")
# A platform ends in its CPU, so whatever a browser or a file manager has appended shows.
_PLATFORM = re.compile(
    r"any|win32|[a-z]\w*_(x86|x86_64|amd64|i[36]86|ia64|intel|aarch64|arm64|armv\d[a-z]?|v7a|v8a"
    r"|ppc|ppc64|ppc64le|s390x|riscv64|loongarch64|mips64|sparc64|wasm32|universal2?|fat(3|32|64)?"
    r"|iphoneos|iphonesimulator)"
)


@dataclass(frozen=True)
class Identity:
    """The three tags are as in a file name: several values are joined by dots."""

    name: str
    version: str
    build: str
    python: str
    abi: str
    platform: str
    variant: str = ""
    """The label of a wheel variant."""

    def __post_init__(self) -> None:
        check_name(self.name)
        parse_version(self.version)
        if self.build:
            check_build_tag(self.build)
        for tag in (self.python, self.abi, self.platform):
            check_tag(tag)

    @cached_property
    def stem(self) -> str:
        """The start of the file name, and of the .dist-info and .data folders."""
        return f"{escaped_name(self.name)}-{Version(self.version)}"

    @property
    def dist_info(self) -> str:
        return f"{self.stem}.dist-info"

    @property
    def data_folder(self) -> str:
        return f"{self.stem}.data"

    @property
    def file_name(self) -> str:
        parts = (self.stem, self.build, self.python, self.abi, self.platform, self.variant)
        return "-".join(filter(None, parts)) + ".whl"

    @property
    def plain_file_name(self) -> str:
        """The one that pip accepts."""
        return replace(self, variant="").file_name

    @property
    def tags(self) -> list[str]:
        sets = (tag.split(".") for tag in (self.python, self.abi, self.platform))
        return ["-".join(tag) for tag in itertools.product(*sets)]

    def stated_in(self, wheel_info: Headers) -> Headers:
        """A WHEEL file that agrees with this identity."""
        if sorted(wheel_info.values("Tag")) != sorted(self.tags):
            wheel_info = wheel_info.with_values("Tag", self.tags)
        return wheel_info.with_values("Build", [self.build] if self.build else [])


def escaped_name(name: str) -> str:
    """A distribution's name as file names spell it."""
    return canonicalize_name(name).replace("-", "_")


def is_dist_info(folder: str) -> bool:
    return folder.endswith(".dist-info") and "/" not in folder


def identify(
    file_name: str, stated: tuple[str, str], wheel_info: Headers, version: str | None
) -> Identity:
    """`stated` are METADATA's name and version. A `version` takes the place of the wheel's own."""
    name, named_version, build, python, abi, platform, variant = _split_file_name(file_name)
    _check_platforms(platform, wheel_info)
    identity = Identity(stated[0], version or stated[1], build, python, abi, platform, variant)
    is_other_name = escaped_name(name) != escaped_name(identity.name)
    if is_other_name or (not version and _is_other_version(named_version, identity.version)):
        raise InputError(
            f"it is named {name} {named_version}, and METADATA says {' '.join(stated)}"
        )
    return identity


def _is_other_version(named: str, stated: str) -> bool:
    # Old builders wrote _ for + and !, and py_wheel leaves stamp placeholders in the name.
    with suppress(InvalidVersion):
        return re.sub(r"[^\w.]+", "_", stated) != named and Version(named) != Version(stated)
    return False


def _split_file_name(file_name: str) -> tuple[str, str, str, str, str, str, str]:
    """The fields of an Identity. The name and the version are unchecked."""
    stem, _, extension = file_name.rpartition(".")
    parts = stem.split("-")
    build = parts.pop(2) if len(parts) > 5 and _BUILD_TAG.fullmatch(parts[2]) else ""
    variant = parts.pop() if len(parts) == 6 and LABEL.fullmatch(parts[5]) else ""
    if extension.lower() == "whl" and len(parts) == 5:
        with suppress(InputError):
            # As pip does.
            python, abi, platform = (check_tag(part).lower() for part in parts[2:])
            return parts[0], parts[1], build, python, abi, platform, variant
    raise InputError("its name is not NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl")


def stated_tags(wheel_info: Headers) -> tuple[str, str, str]:
    """The three parts of WHEEL's tags, as a file name would have them."""
    rows = [tag.split("-") for tag in wheel_info.values("Tag") if tag.count("-") == 2]
    python, abi, platform = (
        ".".join(dict.fromkeys(tag for row in rows for tag in row[column].split(".")))
        for column in range(3)
    )
    return python, abi, platform


def _check_platforms(named: str, wheel_info: Headers) -> None:
    """A file name overrules WHEEL, as it does for installers, but only with a real platform."""
    stated = stated_tags(wheel_info)[2].split(".")
    for tag in named.split("."):
        if tag not in stated and not _PLATFORM.fullmatch(tag):
            raise InputError(f"its name has {tag!r} as a platform tag, which is not one")


def tag_set(texts: Iterable[str]) -> str:
    """Several tags in the one spelling that the spec gives them: sorted, and in lower case."""
    return ".".join(sorted({tag for text in texts for tag in text.lower().split(".")}))


def parse_version(text: str) -> Version:
    with refusing(f"{text!r} is not a PEP 440 version", InvalidVersion):
        return Version(text)


def with_suffix(version: str, suffix: str) -> str:
    """A new suffix replaces an old one, as `with_suffix` in rules/private/version.bzl explains."""
    old, new = Version(version), Version("1" + check_suffix(suffix))
    pre = new.pre or old.pre
    post = old.post if new.post is None and new.pre is None else new.post
    return (
        old.base_version
        + (f"{pre[0]}{pre[1]}" if pre else "")
        + ("" if post is None else f".post{post}")
        + ("" if new.dev is None else f".dev{new.dev}")
        + (f"+{new.local}" if new.local else "")
    )


def check_suffix(text: str) -> str:
    with suppress(InvalidVersion):
        if Version("1" + text).base_version == "1":
            return text
    raise InputError(
        f"{text!r} is not a version suffix: use rc1, .post1, .dev20260101 or +local, in that order"
    )


def check_name(text: str) -> str:
    reason = f"{text!r} is not a distribution name: use letters and digits, with . _ or - between"
    with refusing(reason, InvalidName):
        canonicalize_name(text, validate=True)
    return text


def check_build_tag(text: str) -> str:
    if not _BUILD_TAG.fullmatch(text):
        raise InputError(
            f"{text!r} is not a build tag: start with a digit, and use letters, digits, _ and ."
        )
    return text


def check_tag(text: str) -> str:
    if not _TAG_SET.fullmatch(text):
        raise InputError(f"{text!r} is not a tag: use letters, digits and _, with . between tags")
    return text
