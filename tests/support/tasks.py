"""A small task for each format and problem, from examples/."""

import re
from typing import NamedTuple

from support import EXAMPLES
from support.samples import SAMPLES


class Task(NamedTuple):
    problem: str
    train: str
    test: str


def _example(problem, folder, suffix):
    files = (EXAMPLES / folder / f"{part}.{suffix}" for part in ("train", "test"))
    return Task(problem, *(path.read_text("utf-8") for path in files))


def _conllu(text):
    sentences = [[line.split() for line in part.split("\n")] for part in text.strip().split("\n\n")]
    return "".join(
        "# a comment\n"
        + "".join(f"{k}\t{word}\t_\t{tag}" + "\t_" * 6 + "\n" for k, (word, tag) in enumerate(s, 1))
        + "\n"
        for s in sentences
    )


def _as_in_training(sample):
    """Return a sample's test file, less the feature that training never sees."""
    return re.sub(r" 5:\S+", "", SAMPLES[f"{sample}.test"])


_RECIPES = _example("sequence", "recipes", "conll")
TASKS = {
    "binary": _example("binary", "pumps", "dat"),
    "multiclass": _example("multiclass", "shapes", "dat"),
    "columns": _example("multiclass", "returns", "txt"),
    "multilabel": _example("multilabel", "weather", "dat"),
    "rank": _example("rank", "search", "dat"),
    "bags": _example("bags", "keyrings", "dat"),
    "regression": Task("regression", SAMPLES["numbers"], _as_in_training("numbers")),
    "svmhmm": Task("sequence", SAMPLES["tags"], _as_in_training("tags")),
    "conll": _RECIPES,
    "conllu": Task("sequence", _conllu(_RECIPES.train), _conllu(_RECIPES.test)),
    "trees": _example("parse", "sentences", "mrg"),
    "coreference": _example("cluster", "stories", "conll"),
    "pairs": _example("cluster", "contacts", "pairs"),
    "fasta": _example("align", "peptides", "fasta"),
}
