"""The benchmark's rows beside sklearn-crfsuite: training on dicts, and serving a tagger."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from experiments.bench_setup import Bench, Result, Side
from experiments.dict_features import examples_of, read_sentences
from experiments.measure import Run, run, time_call
from svmstruct_py import Model, Source, evaluate, learn, load, shrink

SPANISH = "conll2002-es/esp.train", "conll2002-es/esp.testb"
CHUNKING = "conll2000/train.txt", "conll2000/test.txt"
OURS, PEER, PEER_NAME = "svmstruct_py.crfsuite", "sklearn_crfsuite", "sklearn-crfsuite"
PARAMETERS = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "all_possible_transitions": True}
SHRUNK_BYTES = 750_000
FIRST_TAG = {
    OURS: "from svmstruct_py import load; print(*load(sys.argv[1]).predict([x])[0])",
    PEER: "from pycrfsuite import Tagger; t = Tagger(); t.open(sys.argv[1]); print(*t.tag(x))",
}


@dataclass(frozen=True)
class Fitted:
    crf: Any
    path: Path
    seconds: float
    objective: float


def fitted(bench: Bench, module: str, train: str = SPANISH[0]) -> Fitted:
    """Fit once for all the rows. The time is that of `fit`, on dicts that are ready."""
    path, make = bench.scratch / f"{bench.file(train).name}.{module}", import_module(module).CRF
    if not (notes := Path(f"{path}.json")).exists():
        crf, examples = make(model_filename=str(path), **PARAMETERS), examples_of(bench.file(train))
        seconds = time_call(lambda: crf.fit(*examples), 1)
        notes.write_text(json.dumps([seconds, crf.training_log_.last_iteration["loss"]]))
    return Fitted(make(model_filename=str(path)), path, *json.loads(notes.read_text()))


def fit(bench: Bench, names: tuple[str, str]) -> Result:
    inputs, gold = examples_of(bench.file(names[1]))

    def side(module: str) -> Side:
        own = fitted(bench, module, names[0])
        score = _f1(gold, list(map(own.crf.predict_single, inputs)))
        return Side(Run(own.seconds, 0, ""), f"objective {own.objective:.6g}; {score}")

    return _both(side)


def dicts(bench: Bench) -> Result:
    return _both(partial(_tagging_dicts, bench))


def words(bench: Bench) -> Result:
    """Our time includes finding the built-in features. The peer's dicts are ready."""
    model, (inputs, gold) = _word_model(bench), _columns(bench)
    ours = _tagging(bench, lambda x: model.predict([x])[0], inputs, gold)
    return Result(ours, PEER_NAME, _tagging_dicts(bench, PEER) if find_spec(PEER) else None)


def size(bench: Bench) -> Result:
    """The ratio is that of the sizes, and the times are of the fits."""
    sizes, result = list[int](), fit(bench, SPANISH)

    def side(module: str) -> Side:
        sizes.append(fitted(bench, module).path.stat().st_size)
        own = result.peer if module == PEER and result.peer else result.ours
        return replace(own, result=f"{sizes[-1]:,} bytes; {own.result.partition('; ')[2]}")

    return replace(_both(side), ratio=sizes[-1] / sizes[0])


def shrunk(bench: Bench) -> Result:
    """The default model of words. The ratio is that of the sizes, and our time that of `shrink`."""
    model, (inputs, gold), path = _word_model(bench), _columns(bench), bench.scratch / "shrunk"
    seconds = time_call(lambda: shrink(model, SHRUNK_BYTES).save(path), 1)
    sizes = [each.stat().st_size for each in (path, bench.scratch / f"{bench.share}-words")]
    scores = [_f1(gold, each.predict(inputs)) for each in (load(path), model)]
    text = "; before: ".join(
        f"{n:,} bytes; {score}" for n, score in zip(sizes, scores, strict=True)
    )
    ratio = fitted(bench, PEER).path.stat().st_size / sizes[0] if find_spec(PEER) else None
    return replace(size(bench), ours=Side(Run(seconds, 0, ""), text), ratio=ratio)


def first_tag(bench: Bench) -> Result:
    x = examples_of(bench.file(SPANISH[1]))[0][0]

    def side(module: str) -> Side:
        script = f"import sys; x = {x!a}; {FIRST_TAG[module]}"
        found = run([sys.executable, "-c", script, fitted(bench, module).path], 3 * bench.repeats)
        return Side(found, " ".join(found.output.split()[:3]))

    return replace(_both(side), peer_name="python-crfsuite")


def _both(side: Callable[[str], Side]) -> Result:
    return Result(side(OURS), PEER_NAME, side(PEER) if find_spec(PEER) else None)


def _word_model(bench: Bench) -> Model:
    if not (path := bench.scratch / f"{bench.share}-words").exists():
        learn(Source(bench.file(SPANISH[0]), "latin-1"), "sequence").save(path)
    return load(path)


def _columns(bench: Bench) -> tuple[list[Any], list[list[str]]]:
    sentences = read_sentences(bench.file(SPANISH[1]))
    inputs = [[tuple(row[:-1]) for row in each] for each in sentences]
    return inputs, [[row[-1] for row in each] for each in sentences]


def _tagging_dicts(bench: Bench, module: str) -> Side:
    tag = fitted(bench, module).crf.predict_single
    return _tagging(bench, tag, *examples_of(bench.file(SPANISH[1])))


def _tagging(bench: Bench, tag: Callable[[Any], Any], inputs: Sequence[Any], gold: Any) -> Side:
    """The time is the mean of a sentence, with one call for each."""
    score = _f1(gold, list(map(tag, inputs)))
    seconds = time_call(lambda: list(map(tag, inputs)), bench.repeats) / len(inputs)
    return Side(Run(seconds, 0, ""), f"{1e6 * seconds:.0f} µs; {score}")


def _f1(gold: Any, predicted: Any) -> str:
    return f"F1 {100 * evaluate(gold, predicted, 'sequence')['f1']:.2f}"


ROWS: dict[str, Callable[[Bench], Result]] = {
    "crfsuite-fit": partial(fit, names=SPANISH),
    "crfsuite-fit-chunking": partial(fit, names=CHUNKING),
    "serve-dicts": dicts,
    "serve-words": words,
    "model-size": size,
    "model-size-shrunk": shrunk,
    "first-tag": first_tag,
}
