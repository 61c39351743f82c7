class Cursor:
    def __init__(self, arrays: dict[str, object]) -> None: ...

LAYOUT: dict[str, tuple[type, tuple[int, ...], str]]
