"""Decides how each native file of a wheel must change, so that it loads once installed."""
