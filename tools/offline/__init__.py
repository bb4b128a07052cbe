"""The program of `bazelw`: Bazel on Debian's modules, with no registry. pip does not ship it."""
