"""What `ml_wheel_test` gives a test in `env`."""

import os
from pathlib import Path


def test_a_location_is_a_path_in_the_runfiles():
    assert os.environ["GENERATED"] == "tests/wheels/generated.txt"
    assert os.environ["PROGRAM"] == "tests/wheels/helper"
    assert Path(os.environ["GENERATED"]).exists()
