"""Bindings for each framework."""
