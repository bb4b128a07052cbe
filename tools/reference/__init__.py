"""Writes docs/reference.md."""
