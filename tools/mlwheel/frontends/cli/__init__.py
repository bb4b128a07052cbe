"""The `mlwheel` command. docs/command.md is its manual."""
