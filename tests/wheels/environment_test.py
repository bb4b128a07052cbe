"""What `ml_wheel_test` gives a test in `env`."""

import os
from pathlib import Path


def test_a_location_is_a_path_in_the_runfiles():
    assert os.environ["GENERATED"] == "tests/wheels/generated.txt"
    assert os.environ["PROGRAM"] == "tests/wheels/helper"
    assert Path(os.environ["GENERATED"]).exists()


def test_a_program_in_data_has_bazel_put_no_empty_file_in_place_of_ours():
    ours = Path(os.environ["TEST_SRCDIR"], os.environ["TEST_WORKSPACE"], "tools/mlwheel")
    sizes = [path.stat().st_size for path in ours.rglob("__init__.py")]
    assert sizes
    assert all(sizes)
