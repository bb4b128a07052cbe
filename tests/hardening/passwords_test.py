"""The command never repeats a password that a URL holds."""

import pytest

from tests.support import wheels
from tests.support.command import mlwheel

URL = "https://user:hunter2@example.invalid/a.whl"


@pytest.mark.parametrize(
    "line", [f"Requires-Dist: {URL}", f"Requires-Dist: a @ {URL} x", f"{'x' * 36} {URL}"]
)
def test_one_in_metadata(tmp_path, line):
    plain = wheels.make_wheel(tmp_path, "plain", "1", {})
    wheel = wheels.make_wheel(tmp_path, "demo", "1", {}, metadata=f"{line}\n")
    for command in (["audit", "--pypi"], ["audit", "--pypi", "--json"], ["diff", plain]):
        result = mlwheel(*command, wheel, check=False)
        assert "https://****@" in result.stdout + result.stderr
        assert "hunter" not in result.stdout + result.stderr


def test_one_in_an_unknown_option():
    printed = mlwheel("jax", "build", f"--remote_cache={URL}", check=False).stderr
    assert "--remote_cache=https://****@example.invalid" in printed
