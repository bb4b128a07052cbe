"""Programs that repository rules run on the host's Python, and the pin command.

They run before any dependency has been fetched, so they use the standard library and pip alone,
and nothing newer than Python 3.8.
"""
