"""From raw text to spans, in files and in Python."""

import json
import math
from pathlib import Path

import pytest

from svmstruct_py import InputError, UsageError, evaluate, learn, load
from svmstruct_py.data_formats.models.model_file import read_model, write_model

MARKED = [
    "👩‍👩‍👧 [PER Rene\u0301e  Byron] left\r\n[LOC Leeds] 🇬🇧",
    "#tag 👍🏽\t[PER Ada] is in [LOC York].",
    "e\u0301\u0323 [PER Ada Byron]在[LOC 東京]",
    "",
    "[LOC York] and [LOC Leeds]",
]


def unmarked(marked):
    text, spans = "", []
    for at, piece in enumerate(marked.replace("]", "[").split("[")):
        if at % 2:
            kind, piece = piece.split(" ", 1)
            spans.append((len(text), len(text + piece), kind))
        text += piece
    return text, spans


EXAMPLES = list(map(unmarked, MARKED))
TEXTS, SPANS = map(list, zip(*EXAMPLES, strict=True))


def as_lines(examples):
    return "".join(json.dumps({"text": text, "label": spans}) + "\n" for text, spans in examples)


def plain(text, found):
    assert all(span["text"] == text[span["start"] : span["end"]] for span in found)
    return [(span["start"], span["end"], span["label"]) for span in found]


def classified(cli, *arguments):
    return list(map(json.loads, cli("classify", *arguments, "model").stdout.splitlines()))


@pytest.fixture
def model(write):
    learn(EXAMPLES, "sequence", c=1000, threads=1).save("model")
    return load("model")


def test_offsets_are_into_the_text_as_given(model, cli, write):
    found = model.predict(TEXTS)
    assert list(map(plain, TEXTS, found)) == SPANS
    records = classified(cli, gold := write("gold", as_lines(EXAMPLES)))
    assert [each["predicted_spans"] for each in records] == found
    assert (learn(gold, c=1000, threads=1).w == model.w).all()
    assert evaluate(SPANS, found, model)["f1"] == 1


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_each_line_of_plain_text_is_a_text(start, end, model, cli, write):
    records = classified(cli, write("test", start + end.join(TEXTS[1:])))
    assert [(x["text"], plain(x["text"], x["predicted_spans"])) for x in records] == EXAMPLES[1:]


def test_columns_are_not_taken_for_text(model, cli, write):
    assert cli("classify", write("test", "Ada O\nis O\n"), "model").stdout.startswith("Ada O B-PER")
    assert "York B-LOC" in cli("classify", write("test", "in\nYork\n\n" * 9), "model").stdout
    assert classified(cli, "--text", "test")[1]["text"] == "York"
    assert model.predict([["in", "York"]]) == [["O", "B-LOC"]]


def test_a_model_of_columns_takes_text_when_told(cli, write):
    cli("learn", "-c", 100, write("train", "in O\nYork B-LOC\n\nYork B-LOC\n. O\n"), "model")
    assert "--text" in cli("classify", write("test", "We are in York.\n"), "model", status=1).stderr
    (record,) = classified(cli, "--text", "test")
    assert record["predicted_spans"][-1]["text"] == "York"
    assert load("model", text=True).predict([record["text"]]) == [record["predicted_spans"]]
    with pytest.raises(InputError, match="not one string"):
        load("model").predict(["in", "York"])
    learn([([("a", "N")], ["B-X"])], "sequence").save("model")
    with pytest.raises(UsageError, match="more than words"):
        load("model", text=True).predict(["a"])


@pytest.mark.parametrize("method", ["svm", "crf"])
def test_confidence_is_the_margin_over_the_best_tagging_without_the_span(method):
    model = learn(EXAMPLES, "sequence", method=method, c=10, threads=1)
    for text in ("Ada Byron left York", "Ada York Leeds", "in 東京 Ada"):
        ((_, best), *others), (found,) = model.n_best([text], 10_000)[0], model.predict([text])
        assert found
        for span, key in zip(found, plain(text, found), strict=True):
            rival = next(score for spans, score in others if key not in plain(text, spans))
            assert span["confidence"] == pytest.approx(1 / (1 + math.exp(rival - best)), abs=1e-6)
    assert [each[:2] for each in model.confidence(["in  York"])[0]] == [(0, 2), (4, 8)]


@pytest.mark.parametrize("quotes", [False, True])
@pytest.mark.parametrize(
    "count",
    [
        lambda text: len(text.encode("utf-16-le")) // 2,
        lambda text: len(text.replace("\r\n", "\n")),
        lambda text: len(text.replace("\r\n", "\n").encode("utf-16-le")) // 2,
        lambda text: len(text.encode()),
    ],
)
def test_offsets_in_other_units_are_recognised(count, quotes, model, caplog):
    def recounted(text, start, end, kind):
        span = {"start": count(text[:start]), "end": count(text[:end]), "label": kind}
        return span | {"text": text[start:end]} if quotes else span

    examples = [(text, [recounted(text, *span) for span in spans]) for text, spans in EXAMPLES]
    assert (learn(examples, "sequence", c=1000, threads=1).w == model.w).all()
    assert "offsets fit only as" in caplog.text


def test_faulty_spans_in_memory_are_named(model, caplog):
    learn([("a b", []), ("Leedsian York", [(0, 5, "A"), (9, 13, "B"), (9, 11, "C")])], "sequence")
    assert "example 2: 1 span with an end inside" in caplog.text
    assert "example 2: 1 span left out for overlapping" in caplog.text
    with pytest.raises(InputError, match="example 1: a span from 0 to 9"):
        learn([("a", [(0, 9, "A")])], "sequence")
    with pytest.raises(InputError, match="list of texts"):
        model.predict("Ada left")


def test_wrong_spans_are_listed_as_they_stand_in_the_text(write):
    gold = write("gold", as_lines([("", []), ("在東京  city", [(1, 9, "LOC")])]))
    found = write("found", as_lines([("", []), ("在東京  city", [(1, 3, "LOC")])]))
    errors = evaluate(gold, found, errors=True)["errors"]
    assert [(each["line"], each["text"]) for each in errors] == [(2, "東京  city"), (2, "東京")]
    scores = evaluate([[(0, 2, "A"), (0, 1, "B")]], [[(0, 2, "A")]], "sequence", errors=True)
    assert (scores["recall"], scores["errors"][0]["gold"]) == (0.5, [0, 1, "B"])


def test_a_model_with_another_tokeniser_is_refused(model):
    document, arrays = read_model("model", iter([Path("model").read_bytes()]))
    document["state"]["tokeniser"] = "unicode-2"
    write_model("model", document, dict(arrays))
    with pytest.raises(InputError, match="tokeniser is unknown"):
        load("model").predict(TEXTS)
