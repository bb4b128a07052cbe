"""`loader = False`, loaded as pytorch_cluster and torchao load theirs."""

from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path

import plain
import torch


def test_operators_load_by_their_file_s_name():
    origin = Path(PathFinder.find_spec("_C", plain.__path__).origin)
    assert list(origin.parent.glob("_C*")) == [origin.with_name("_C.so")]
    torch.ops.load_library(str(origin))
    assert torch.ops.plain.answer() == 42


def test_a_module_imports_and_the_wheel_still_pins_torch():
    from plain import _module

    assert Path(_module.__file__).name == "_module.so"
    assert _module.value() == 13
    assert metadata.requires("plain") == ["torch==2.13.*"]
