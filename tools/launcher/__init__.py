"""The code behind `bazelw`. It uses the standard library alone, and the rules never import it."""
