"""Only compiled code calls this module."""

class Cursor:
    def __init__(self, arrays: dict[str, object]) -> None: ...

LAYOUT: dict[str, object]
