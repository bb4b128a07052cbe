"""How long work reports on itself."""


class Progress:
    """Shows nothing. The command has a subclass that draws a bar."""

    def begin(self, stage: str, total_bytes: int) -> None:
        pass

    def advance(self, done_bytes: int) -> None:
        """May be called from any thread."""
