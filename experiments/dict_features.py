"""Feature dicts of the kind that sklearn-crfsuite's users write, for words with their tags."""

from pathlib import Path
from typing import Any

Sentence = list[list[str]]
Dicts = list[dict[str, Any]]


def read_sentences(path: Path) -> list[Sentence]:
    """Each row is a word, its part of speech and its label."""
    paragraphs = path.read_text("latin-1").split("\n\n")
    return [[line.split() for line in each.splitlines()] for each in paragraphs if each.strip()]


def dicts_of(sentence: Sentence) -> Dicts:
    def seen_at(place: int, prefix: str) -> dict[str, Any]:
        word, tag = sentence[place][:2]
        own = {"lower": word.lower(), "title": word.istitle(), "upper": word.isupper()}
        return {prefix + k: v for k, v in (own | {"tag": tag, "tag2": tag[:2]}).items()}

    return [
        {"bias": 1.0, "end3": word[-3:], "end2": word[-2:], "digits": word.isdigit()}
        | seen_at(at, "")
        | (seen_at(at - 1, "before.") if at else {"first": True})
        | (seen_at(at + 1, "after.") if at + 1 < len(sentence) else {"last": True})
        for at, (word, *_) in enumerate(sentence)
    ]


def examples_of(path: Path) -> tuple[list[Dicts], list[list[str]]]:
    sentences = read_sentences(path)
    return list(map(dicts_of, sentences)), [[row[-1] for row in each] for each in sentences]
