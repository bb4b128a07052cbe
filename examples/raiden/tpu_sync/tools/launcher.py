"""The entry points, each of which hands over to a native program beside this file."""

import os
import sys
from pathlib import Path


def replay() -> None:
    os.execv(Path(__file__).with_name("replay"), sys.argv)
