"""A py_test can depend on extensions directly, with no wheel."""

import sys
from types import SimpleNamespace


def test_extensions_find_their_shared_library():
    from tests.wheels.registry import shared_a, shared_b

    assert [shared_a.value(), shared_b.value(), shared_a.value()] == [1, 2, 3]


def test_the_loader_works_in_runfiles(monkeypatch):
    monkeypatch.setitem(sys.modules, "framework", SimpleNamespace(__version__="1.8.3"))
    import strict

    assert strict.value() == 180
