"""Only compiled code calls this module."""

from typing import final

@final
class ForwardBackward:
    def __init__(self, n_labels: int, order: int) -> None: ...
