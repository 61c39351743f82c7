"""How a scanner reports a fault. The reader that called it words the message."""


class ScanError(ValueError):
    """`line` counts from 0 in the scanned text; `detail` is the offending piece."""

    def __init__(self, kind: str, line: int, detail: str) -> None:
        super().__init__(kind, line, detail)
        self.kind = kind
        self.line = line
        self.detail = detail
