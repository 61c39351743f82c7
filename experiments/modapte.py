"""Reuters-21578's ModApte split as LIBSVM multilabel lines.

Words are lower-cased runs of letters. The words of the training stories, and the categories
seen on both sides, are numbered from 1 in alphabetical order.
"""

import html
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator

import click

from experiments.convert import read_members
from experiments.step import start, write_lines

Story = tuple[set[str], Counter[str]]
# Given the number of training stories, and of those with the word.
IDF: dict[str, Callable[[int, int], float]] = {
    "tf-idf": lambda n, seen: math.log(n / seen),
    "tf-idf-plus-1": lambda n, seen: math.log(n / seen) + 1,
}


def read_stories(archive: str) -> Iterator[tuple[str, Story]]:
    """Yield the stories, each after its side of the split."""
    for content in read_members(archive, "[^/]*[.]sgm").values():
        text = content.decode("latin-1")
        for head, body in re.findall(r"<REUTERS (.*?)>(.*?)</REUTERS>", text, re.DOTALL):
            if side := re.match(r'TOPICS="YES" LEWISSPLIT="(TRAIN|TEST)"', head):
                topics = re.findall(r"<D>(.*?)</D>", body.partition("</TOPICS>")[0])
                own = re.sub(r"<[^>]*>", " ", "<" + body.partition("<TEXT")[2])
                words = Counter(re.findall(r"[a-z]+", html.unescape(own).lower()))
                yield side[1].lower(), (set(topics), words)


@click.command()
@click.argument("archive")
@click.argument("part", type=click.Choice(["train", "test"]))
@click.argument("weighting", type=click.Choice(["counts", *IDF]))
@click.argument("output")
def main(archive: str, part: str, weighting: str, output: str) -> None:
    stories: dict[str, list[Story]] = {"train": [], "test": []}
    for side, story in read_stories(archive):
        stories[side].append(story)
    first, second = ({name for topics, _ in own for name in topics} for own in stories.values())
    seen, n = (
        Counter(word for _, words in stories["train"] for word in words),
        len(stories["train"]),
    )
    labels, ids = ({name: k for k, name in enumerate(sorted(s), 1)} for s in (first & second, seen))

    def line(topics: set[str], words: Counter[str]) -> str:
        known = sorted(words.keys() & seen.keys())
        values = [str(words[word]) for word in known]
        if weighting in IDF:
            weights = [words[word] * IDF[weighting](n, seen[word]) for word in known]
            length = math.hypot(*weights) or 1
            values = [f"{weight / length:.4g}" for weight in weights]
        names = ",".join(str(labels[name]) for name in sorted(topics & labels.keys()))
        features = [f"{ids[word]}:{value}" for word, value in zip(known, values, strict=True)]
        # A line with nothing on it would be no example.
        return " ".join([names, *(features or ["1:0"] * (not names))])

    write_lines(output, (line(*story) for story in stories[part]))


if __name__ == "__main__":
    start(main)
