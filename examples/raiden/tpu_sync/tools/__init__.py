"""Programs that ship with the package."""
