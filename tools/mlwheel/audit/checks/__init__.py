"""The checks of native files that hold on every system. Each module has a `check`."""
