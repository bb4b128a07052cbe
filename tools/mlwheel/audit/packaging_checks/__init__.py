"""The checks that need no native file. Each module has a `check`."""
