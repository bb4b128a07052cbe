"""What the commands share in parsing options."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from mlwheel.base.errors import InputError, describe
from mlwheel.providers.layout import built_in_names, load_layout

_T = TypeVar("_T")

# A flag, the name of its value, what parses that, and its help.
Repeated = tuple[str, str, Callable[[str], object], str]

LAYOUT: Repeated = (
    "--layout",
    "L",
    load_layout,
    f"sibling packages to search: {', '.join(built_in_names())}, or a .json file",
)


def add_repeated(parser: argparse.ArgumentParser, title: str, options: list[Repeated]) -> None:
    group = parser.add_argument_group(title, "Each of these repeats.")
    for option in options:
        add_option(group, *option, action="append", default=[])


def add_option(
    group: Any, flag: str, metavar: str, parse: Callable[[str], object], summary: str, **more: Any
) -> None:
    group.add_argument(flag, type=checked(parse), metavar=metavar, help=summary, **more)


def checked(parse: Callable[[str], _T]) -> Callable[[str], _T]:
    """Makes a bad value wrong usage."""

    def parse_argument(text: str) -> _T:
        try:
            return parse(text)
        except (InputError, OSError) as error:
            raise argparse.ArgumentTypeError(describe(error)) from None

    return parse_argument


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise InputError(f"{text!r} is not a positive number")
    return int(text)


def pair(text: str, form: str) -> tuple[str, str]:
    left, _, right = text.partition("=")
    if not (left and right):
        raise InputError(f"{text!r} is not {form}")
    return left, right


def existing_folder(text: str) -> str:
    if not Path(text).is_dir():
        raise InputError(f"{text} is not a folder")
    return text
