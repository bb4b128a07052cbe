"""File formats: bytes in, facts and edits out. None knows another, or a wheel."""
