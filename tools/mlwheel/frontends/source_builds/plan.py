"""What a driver is going to do."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from mlwheel.base.errors import InputError

# Each names a file or a service that a later command would write its own record to.
_RECORDING = re.compile(
    r"--(profile|memory_profile|explain|bes_backend|invocation_id"
    r"|(experimental_)?(build_event|execution_log)_\w+_file)(=.*)?"
)


@dataclass(frozen=True)
class Compiler:
    path: str
    is_clang: bool
    major: int


@dataclass(frozen=True)
class Step:
    """One Bazel command, and how to treat the wheel that it makes."""

    verb: str
    options: tuple[str, ...]
    targets: tuple[str, ...]
    after: tuple[str, ...] = ()
    """More options, which stand after the targets; under `run`, the program's arguments."""
    layout: str | None = None
    gpu_architectures: tuple[str, ...] = ()
    waivers: Mapping[str, str] = field(default_factory=dict)

    def command(self, bazel: Sequence[str]) -> list[str]:
        return [*bazel, self.verb, *self.options, *self.targets, *self.after]

    @property
    def query_options(self) -> list[str]:
        """They give the same configuration, and leave the build's profile and logs alone."""
        kept, words = [], iter(self.options)
        for word in words:
            if not _RECORDING.fullmatch(word):
                kept.append(word)
            elif "=" not in word:
                next(words, None)
        return kept


@dataclass(frozen=True)
class BuildPlan:
    bazelrc: str
    steps: tuple[Step, ...]

    @property
    def configs(self) -> set[str]:
        words = [*self.bazelrc.split(), *(word for step in self.steps for word in step.options)]
        return configs_in(words)


def configs_in(options: Iterable[str]) -> set[str]:
    """Bazel takes both --config=x and --config x."""
    words = [f"--config={b}" if a == "--config" else b for a, b in pairwise(["", *options])]
    return {word.removeprefix("--config=") for word in words if word.startswith("--config=")}


def check_no_config(prefix: str, options: Iterable[str]) -> None:
    """`prefix` is cuda in a ROCm build, and rocm in a CUDA build."""
    for config in sorted(configs_in(options)):
        if config.startswith(prefix):
            raise InputError(f"CUDA and ROCm cannot be built together. Drop --config={config}")


def bazelrc_text(lines: Iterable[tuple[str, str]]) -> str:
    """Each line is a command, such as `build:cuda`, and one option."""
    return "".join(f"{command} {_quoted(option)}\n" for command, option in lines)


def user_options(texts: Iterable[str]) -> list[str]:
    """No shell sees them. Still, scripts pass "--a --b" or "-c opt" as one value and mean two."""
    options = []
    for text in filter(None, texts):
        try:
            words = shlex.split(text)
        except ValueError:
            words = []
        is_list = len(words) > 1 and all(
            word.startswith("--") or re.fullmatch(r"--?[\w-]+", before) or word == "-c"
            for before, word in pairwise(words)
        )
        options += words if is_list else [text]
    return options


def _quoted(option: str) -> str:
    if "\n" in option or "\r" in option:
        raise InputError(f"the option {option!r} has a line break, which a bazelrc cannot hold")
    if re.fullmatch(r"[\w@%+=:,./-]+", option):
        return option
    # Unlike a shell, Bazel takes a backslash as an escape within any quotes.
    return '"' + option.replace("\\", "\\\\").replace('"', '\\"') + '"'
