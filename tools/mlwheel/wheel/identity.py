"""What a wheel's file name says."""

import itertools
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from mlwheel.errors import InputError
from mlwheel.wheel.headers import Headers

_BUILD_TAG = re.compile(r"[0-9][A-Za-z0-9_.]*")
_TAG_SET = re.compile(r"[A-Za-z0-9_]+(\.[A-Za-z0-9_]+)*")


@dataclass(frozen=True)
class Identity:
    """The three tags are as in a file name: several values are joined by dots."""

    name: str
    version: str
    build: str
    python: str
    abi: str
    platform: str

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
        return f"{canonicalize_name(self.name).replace('-', '_')}-{Version(self.version)}"

    @property
    def file_name(self) -> str:
        parts = (self.stem, self.build, self.python, self.abi, self.platform)
        return "-".join(filter(None, parts)) + ".whl"

    @property
    def tags(self) -> list[str]:
        sets = (tag.split(".") for tag in (self.python, self.abi, self.platform))
        return ["-".join(tag) for tag in itertools.product(*sets)]

    def stated_in(self, wheel_info: Headers) -> Headers:
        """A WHEEL file that agrees with this identity."""
        if sorted(wheel_info.values("Tag")) != sorted(self.tags):
            wheel_info = wheel_info.with_values("Tag", self.tags)
        return wheel_info.with_values("Build", [self.build] if self.build else [])


def split_file_name(file_name: str) -> tuple[str, str, str, str, str, str]:
    """The fields of an Identity, unchecked."""
    parts = file_name.removesuffix(".whl").split("-")
    if not file_name.endswith(".whl") or len(parts) not in (5, 6):
        raise InputError("its name is not NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl")
    return parts[0], parts[1], "".join(parts[2:-3]), parts[-3], parts[-2], parts[-1]


def parse_version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise InputError(f"{text!r} is not a PEP 440 version") from None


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
    try:
        canonicalize_name(text, validate=True)
    except InvalidName:
        raise InputError(
            f"{text!r} is not a distribution name: use letters and digits, with . _ or - between"
        ) from None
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
