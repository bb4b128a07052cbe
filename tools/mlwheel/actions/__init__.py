"""The build actions of the Starlark rules. Each reads a JSON request that its rule wrote."""
