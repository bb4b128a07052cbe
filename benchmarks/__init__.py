"""Times us and our peers in one run. docs/benchmarks.md has the method and the figures."""
