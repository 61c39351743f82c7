"""Which labels each token may take, from a file or from Python."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct_py.core.labels import Label, Labels, labels_in_memory
from svmstruct_py.cython_ext.base.arrays import Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.chain.k_best import dead_ends
from svmstruct_py.data_formats.datasets.allowed_tags import AllowedTags
from svmstruct_py.data_formats.errors import InputError, Message, counted, quote, quote_some
from svmstruct_py.data_formats.records import Coded

# A token's labels, or None for any.
Choice = tuple[Label, ...] | None
# Makes an error of a token's number, a message and a hint.
Blame = Callable[[int, str, str | Message], InputError]


@dataclass(eq=False, repr=False)
class Restrictions:
    """Makes masks by token and label. `penalty` forbids the pairs that break `scheme`."""

    labels: Labels
    scheme: str | None
    penalty: Floats | None

    def from_file(self, file: AllowedTags, token_lines: Indices, starts: Indices) -> Mask:
        fields, lines = file.take(token_lines, starts)
        wildcards = {"*", *self.labels.unseen(["_"])}
        choices = [
            None if wildcards.intersection(row) else tuple("*" if t == r"\*" else t for t in row)
            for row in fields.names
        ]
        return self._mask(
            Coded(fields.codes, choices),
            starts,
            lambda token, message, hint: file.source.error(lines[token], message, hint),
        )

    def in_memory(self, allowed: Iterable[Any], starts: Indices) -> Mask:
        """A sequence has None, or an entry a token: None, a label, or a collection of labels."""
        lengths = np.diff(starts).tolist()
        sequences = list(allowed) if isinstance(allowed, Iterable) else []
        if len(sequences) != len(lengths):
            raise InputError(
                f"allowed needs an entry for each of {counted(len(lengths), 'input')}."
            )
        choices: list[Choice] = []
        for number, (entries, length) in enumerate(zip(sequences, lengths, strict=True), 1):
            own = [None] * length if entries is None else entries
            if not _is_collection(own) or isinstance(own, Mapping) or len(own) != length:
                tokens = counted(length, "token")
                raise InputError(f"input {number} has {tokens}; allowed needs a list as long.")
            choices += map(_choice, own)

        def blame(token: int, message: str, hint: str | Message) -> InputError:
            number = int(np.searchsorted(starts, token, "right"))
            place = f"input {number}, token {token - starts[number - 1] + 1}"
            return InputError(f"{place}: {message}", hint=hint)

        return self._mask(Coded.of(choices), starts, blame)

    def _mask(self, choices: Coded, starts: Indices, blame: Blame) -> Mask:
        table = np.zeros((len(choices.names), len(self.labels)), bool)
        for number, choice in enumerate(choices.names):
            if choice is None:
                table[number] = True
            elif (unseen := self.labels.unseen(choice)) or not choice:
                fault = (
                    f"the model has no tag {quote(unseen[0])}" if unseen else "no tag is allowed"
                )
                hint = f"Its tags are: {quote_some(list(map(str, self.labels.names)))}"
                raise blame(int(np.argmax(choices.codes == number)), f"{fault}.", hint)
            else:
                table[number, self.labels.encode(Coded.of(choice))] = True
        mask: Mask = table[choices.codes]
        if self.penalty is not None and (stuck := dead_ends(mask, starts, self.penalty) + 1).any():
            # A sequence that has no well-formed tags at all is decoded without the scheme.
            stuck[dead_ends(np.ones_like(mask), starts, self.penalty) >= 0] = 0
            for token in stuck[stuck > 0][:1] - 1:
                message = f"no tag that is allowed here can be well formed in {self.scheme}."
                raise blame(
                    token, message, Message("Allow more tags here or before, or give {ill_formed}.")
                )
        return mask


def _is_collection(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes)


def _choice(entry: Any) -> Choice:
    if entry is None:
        return None
    return tuple(labels_in_memory(entry if _is_collection(entry) else [entry]).names)
