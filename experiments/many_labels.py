"""Data with many labels, made from CoNLL-2000 and EWT by joining their annotations."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

# A word and its label.
Sentence = list[tuple[str, str]]


def tag_and_chunk(path: Path, with_next_tag: bool = False) -> list[Sentence]:
    """Label each word of CoNLL-2000 by its part of speech and its chunk tag."""
    return [
        [
            (word, f"{tag}+{chunk}" + f"+{following[1]}" * with_next_tag)
            for (word, tag, chunk), following in pairwise([*rows, ["", "END"]])
        ]
        for rows in _sentences(path, " ")
    ]


def upos_and_feats(path: Path) -> list[Sentence]:
    return [
        [(row[1].replace(" ", "_"), f"{row[3]}+{row[5]}") for row in rows if row[0].isdigit()]
        for rows in _sentences(path, "\t")
    ]


def commonest(train: list[Sentence], n_labels: int) -> dict[str, int]:
    """Number the commonest labels from 2. All others are to share the number 1."""
    counts = Counter(label for sentence in train for _, label in sentence)
    return {label: k for k, (label, _) in enumerate(counts.most_common(n_labels - 1), 2)}


def as_columns(sentences: list[Sentence], kept: dict[str, int]) -> str:
    return "\n".join(
        "".join(f"{word} {label if label in kept else 'OTHER'}\n" for word, label in sentence)
        for sentence in sentences
    )


def as_classes(sentences: list[Sentence], kept: dict[str, int], features: Path) -> str:
    """`features` has an SVM-hmm line for each word."""
    labels = (kept.get(label, 1) for sentence in sentences for _, label in sentence)
    lines = zip(labels, features.read_text().splitlines(), strict=True)
    return "".join(f"{label} {line.split(' ', 2)[2]}\n" for label, line in lines)


def _sentences(path: Path, separator: str) -> Iterator[list[list[str]]]:
    for block in path.read_text("utf-8").strip().split("\n\n"):
        yield [line.split(separator) for line in block.split("\n")]
