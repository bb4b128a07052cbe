"""The checks that only Linux has. Each module has a `check`."""
