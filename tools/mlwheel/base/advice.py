"""Lets a message name the way out in the reader's terms: an option, or a rule's attribute."""

from threading import Event

IS_IN_BAZEL = Event()
"""Set for the whole process by the program that runs Bazel's actions."""


def advice(*, command: str, rule: str) -> str:
    return rule if IS_IN_BAZEL.is_set() else command
