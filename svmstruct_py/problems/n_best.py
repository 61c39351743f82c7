"""Keeping lists of the best outputs within memory, however many are asked for."""

from svmstruct_py.core.limits import available_memory
from svmstruct_py.data_formats.errors import InputError, Message, counted

# The search's records of a token in one output, and the Python objects and text made of them.
BYTES_A_TOKEN = 1024
# Inputs are taken in runs whose lists have about this many tokens in all.
TOKENS_A_RUN = 1 << 19


class ListLimit:
    """Few outputs may exist, so a list is refused only once it has outgrown the memory."""

    def __init__(self, k: int, threads: int) -> None:
        self.k, self.room = k, available_memory() // (BYTES_A_TOKEN * threads)

    def to_seek(self, n_tokens: int) -> int:
        return min(self.k, self._most(n_tokens) + 1)

    def check(self, n_tokens: int, n_found: int) -> None:
        if n_found > (most := self._most(n_tokens)):
            raise InputError(
                f"an input of {counted(n_tokens, 'token')} has more outputs than the "
                f"{most:,} that fit in memory.",
                hint=Message("Lower {n_best}."),
            )

    def _most(self, n_tokens: int) -> int:
        return max(self.room // max(n_tokens, 1), 1)
