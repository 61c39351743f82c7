"""The benchmark's row for spans in raw text."""

import json
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from experiments.bench_setup import SVMSTRUCT, Bench, Result, Side
from experiments.measure import run

SPANISH = "conll2002-es/esp.train", "conll2002-es/esp.testb"
OPENING, WORDS_A_LINE = "\U0001f469\u200d\U0001f4bb \U0001f1ea\U0001f1f8 ", 10


def as_texts(path: Path) -> Iterator[tuple[str, list[list[int | str]]]]:
    """Each sentence starts with emoji, has combining accents, and is wrapped by CRLF."""
    for sentence in path.read_text("latin-1").strip().split("\n\n"):
        text, spans, last = OPENING, list[list[int | str]](), "O"
        for at, (word, _, tag) in enumerate(line.split(" ") for line in sentence.split("\n")):
            if tag != "O" and (tag[0] == "B" or tag[2:] != last[2:]):
                spans.append([len(text), 0, tag[2:]])
            text, last = text + unicodedata.normalize("NFD", word), tag
            if tag != "O":
                spans[-1][1] = len(text)
            text += " " if (at + 1) % WORDS_A_LINE else "\r\n"
        yield text, spans


def spanish_text(bench: Bench) -> Result:
    once, model, found = replace(bench, repeats=1), bench.scratch / "model", bench.scratch / "found"
    columns = list(map(bench.file, SPANISH))
    train, test = bench.scratch / "train.jsonl", bench.scratch / "test.jsonl"
    for path, source in zip((train, test), columns, strict=True):
        records = ({"text": text, "spans": spans} for text, spans in as_texts(source))
        path.write_text("".join(json.dumps(record) + "\n" for record in records))

    ours = once.learn(train)
    run([SVMSTRUCT, "classify", test, model, found])
    spans = sorted(
        (
            span["confidence"],
            [span["start"], span["end"], span["label"]] in record["spans"],
            record["text"][span["start"] : span["end"]] == span["text"],
        )
        for record in map(json.loads, found.read_bytes().splitlines())
        for span in record["predicted_spans"]
    )
    n = len(spans)
    quarters = (spans[k * n // 4 : (k + 1) * n // 4] for k in range(4))
    precisions = ", ".join(f"{100 * sum(x[1] for x in own) / len(own):.1f}" for own in quarters)
    result = (
        f"{bench.score(test, found)}; {sum(x[2] for x in spans):,} of {n:,} spans have their text; "
        f"precision by quarter of confidence {precisions}"
    )

    latin = "--encoding", "latin-1"
    words = once.learn(columns[0], "--input-columns", "0", *latin)
    run([SVMSTRUCT, "classify", *latin, columns[1], model, found])
    peer = Side(words.run, bench.score(columns[1], found, *latin))
    return Result(Side(ours.run, result), "the corpus's own tokens", peer)


ROWS: dict[str, Callable[[Bench], Result]] = {"spanish-text": spanish_text}
