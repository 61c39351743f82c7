"""Every form of tagged words is read as its plain twin, and its predictions are read back."""

import json
from pathlib import Path

import pytest

from svmstruct_py import InputError, Source, learn, load
from svmstruct_py.core.model import classify_file
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.datasets import tokens
from svmstruct_py.data_formats.datasets.tokeniser import token_offsets
from svmstruct_py.data_formats.io import streams
from svmstruct_py.features.named import FeatureNames
from svmstruct_py.problems.sequence import SequenceProblem
from svmstruct_py.training.distributed.predicting import _batches

TAGGED = [
    "Ada/B-PER Byron/I-PER left/O Leeds/B-LOC ./O",
    "#/O 4/O is/O in/O York/B-LOC",
    "Ask/O Ada/B-PER",
    "York/B-LOC and/O Leeds/B-LOC",
]
SENTENCES = [[tuple(token.split("/")) for token in line.split()] for line in TAGGED]
PLAIN = [([(word,) for word, _ in each], [tag for _, tag in each]) for each in SENTENCES]


def rows(form, top="", above="", sentences=SENTENCES):
    """`form` has the word's number, the word and the tag; `above` has the sentence's number."""
    return top + "".join(
        above.format(at)
        + "".join(
            form.format(n=n, w=w, t=t, more="\t_" * at) + "\n" for n, (w, t) in enumerate(each, 1)
        )
        + "\n"
        for at, each in enumerate(sentences)
    )


def records(make):
    return "".join(
        json.dumps(make(*map(list, zip(*each, strict=True)))) + "\n" for each in SENTENCES
    )


def spanned(make):
    def record(words, tags):
        spans, start = [], 0
        for word, tag in zip(words, tags, strict=True):
            if tag[0] == "B":
                spans.append([start, 0, tag[2:]])
            if tag != "O":
                spans[-1][1] = start + len(word)
            start += len(word) + 1
        return make(" ".join(words), spans)

    return records(record)


def objects(text, spans):
    return {"text": text, "spans": [{"start": a, "end": b, "label": x} for a, b, x in spans]}


def read(text, write, **settings):
    return list(SequenceProblem(**settings).read(Source(write("file", text)), Pool(1)))


def predict(model, path, **options):
    return b"".join(classify_file(model, Source(path), Pool(1), "best", False, **options)).decode()


def score(model, gold, predictions):
    return model.batch.evaluate_sources(Source(gold), Source(predictions)).measures


def vertical(form):
    text = rows(form, '<?xml version="1.0"?>\n<doc id="1" title="a > b, c">\n', '<s n="{}">\n')
    return text.replace("\n\n", "\n</s>\n").replace("\n.", "\n<g/>\n.") + "</doc>\n"


UD = "{n}\t{w}\t_\tX\t_\t_\t0\tdep\t_\t"
# The file, its options, and the same without labels.
FORMS = {
    "comments": (rows("{w}\t{t}", above="# id = {}\n# checked\n"), {}, rows("{w}")),
    "comments as wide as a row": (
        rows("{w} {t}", above="# s{}\n"),
        {},
        rows("{w}", above="# a = {}\n"),
    ),
    "header": (rows("{w}\t{t}", "Wort\tKlasse\n"), {}, rows("{w}", "Wort\n")),
    "a title": (rows("{w}\t{t}", "Our names\t\n\ntoken\tlabel\n"), {}, rows("{w}")),
    "a title as wide as a row": (rows("{w} {t}", "Our names\nword tag\n"), {}, rows("{w}")),
    "a long title": (
        rows("{n}\t{w}\t{t}", "Names in text, part 2\nby Ada\nid\tword\tner\n"),
        {},
        rows("{n}\t{w}", "Part 3\nid\tword\n"),
    ),
    "header, reordered": (
        rows("{t}\t{w}", "label\ttoken\n\n"),
        {},
        rows("{w}\t?", "token\tlabel\n"),
    ),
    "named": (rows("x {t} {w}", "doc bio lemma\n"), {"input_columns": "lemma"}, rows("x {w}")),
    "numbers": (rows("{n} {w} {t}"), {}, rows("{n} {w}")),
    "numbers, then words alone": (rows("{n} {w} {t}"), {}, rows("{w}")),
    "numbers after an id": (rows("d {n} {w} {t}"), {}, rows("d {n} {w}")),
    "quotes": (rows('"{n}"\t"{w}"\t"{t}"', '"n"\t"word"\t"tag"\n'), {}, rows('{n}\t"{w}"')),
    "vertical": (vertical("{w}\t{t}"), {}, vertical("{w}")),
    "vertical, indented": (vertical("{w} {t}").replace("\n<", "\n  <"), {}, rows("{w}")),
    "vertical, as Korp's": (
        "<!DOCTYPE c>\n<!-- #vrt positional-attributes: word pos -->\n<text size='12\"'>\n"
        + vertical("{w}\t{t}").replace("<s ", "<sentence ").replace("</s>", "</sentence>"),
        {},
        rows("{w}"),
    ),
    "vertical, with numbers": (vertical("{n} {w} {t}"), {}, rows("{n} {w}")),
    "label first": (rows("{t}\t{w}"), {}, rows("{w}")),
    "notes after the label": (rows("{n}\t{w}\t{t}\t-\t-"), {}, rows("{n}\t{w}")),
    "two layers": (
        rows("{n}\t{w}\t{t}\tO", above="#\tsource\t[{}]\t\n"),
        {"label_column": "2"},
        rows("{n}\t{w}"),
    ),
    "spreadsheet": (rows("{w}\t{t}\t\t").replace("\n\n", "\n\t\t\t\n"), {}, rows("{w}\t\t")),
    "Plus": (
        rows("{w}\t{t}", "# global.columns = FORM X:NE\n"),
        {},
        rows("{w}", "# global.columns = FORM\n"),
    ),
    "a further column": (rows(UD + "_\t{t}"), {}, rows(UD + "_")),
    "in MISC": (rows(UD + "a=b|name={t}"), {"label_column": "MISC:name"}, rows(UD + "_")),
    "2009": (
        rows("{n}\t{w}\t_\t_\t{t}\t_\t_\t_\t0\t_\tR\t_\t_\t_{more}"),
        {},
        rows("{n}\t{w}" + "\t_" * 12),
    ),
    "varying width": (rows("{w}\t{t}\ta\tb\tc\td{more}"), {}, rows("{w}")),
    "slash": ("\n".join(TAGGED), {}, "\n".join(" ".join(w for w, _ in x) for x in SENTENCES)),
    "underscore": ("\n\n\t".join(TAGGED).replace("/", "_"), {}, rows("{w}")),
    "a tab, then tags": (
        "text\tlabels\n"
        + "".join("\t".join(map(" ".join, zip(*x, strict=True))) + "\n" for x in SENTENCES),
        {},
        "\n".join(" ".join(w for w, _ in x) for x in SENTENCES),
    ),
    "word/TAG a line": (rows("{w}/{t}"), {}, rows("{w}/X")),
    "tokens": (
        records(lambda w, t: {"id": 1, "pos": [7] * len(w), "tokens": w, "ner_tags": t}),
        {},
        records(lambda w, t: {"tokens": w, "ner_tags": None}),
    ),
    "a named field": (
        records(lambda w, t: {"words": w, "a": t[::-1], "b": t}),
        {"label_column": "b"},
        rows("{w}"),
    ),
    "spans as lists": (
        spanned(lambda text, spans: {"text": text, "label": spans, "Comments": []}),
        {},
        spanned(lambda text, spans: {"text": text}),
    ),
    "spans as objects": (
        spanned(objects),
        {},
        spanned(lambda text, _: objects(text, [[0, 1, "X"]])),
    ),
    "spaCy's pairs": (
        spanned(lambda text, spans: [text, {"entities": spans}]),
        {},
        spanned(lambda text, spans: {"text": text}),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_is_read_as_plain_columns(form, write):
    text, settings, blind = FORMS[form]
    assert read(text, write, **settings) == PLAIN
    learn("file", c=100, threads=1, **settings).save("model")
    model = load("model")
    for test, options in [("file", {}), (write("blind", blind), {}), ("file", {"n_best": 2})]:
        found = score(model, "file", write("found", predict(model, test, **options)))
        assert found["f1"] == found["accuracy"] == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\tX\nNew Inn\tY Z\n \tX\n", [("a", "X"), ("New Inn", "Y Z"), (" ", "X")]),
        ("東 B-X\n  O\n京 O\n", [("東", "B-X"), (" ", "O"), ("京", "O")]),
        ("a\t\tX\nlonger\tY\n", [("a", "X"), ("longer", "Y")]),
        ("#fun HT\n#sun HT\nis V\n", [("#fun", "HT"), ("#sun", "HT"), ("is", "V")]),
        ("# #\n4 CD\n", [("#", "#"), ("4", "CD")]),
        ("word NN\ntag VB\n", [("word", "NN"), ("tag", "VB")]),
        ("1/2/CD //SYM a_b/NN\n", [("1/2", "CD"), ("/", "SYM"), ("a_b", "NN")]),
        ('{"tokens": ["a b", "\\ud83d"], "tags": [0, 1]}', [("a b", "0"), ("\ufffd", "1")]),
    ],
)
def test_odd_words_stay_words(text, expected, write):
    ((words, tags),) = read(text, write)
    assert list(zip((word for (word,) in words), tags, strict=True)) == expected


@pytest.mark.parametrize(
    ("head", "late"), [("{w} O {t}", "a B-X O"), ("{w} _ {t}", "a B-X O"), ("{w} {t} _", "a O B-X")]
)
def test_tags_below_the_head_are_rivals_of_the_label(head, late, write):
    text = rows(head) * 60 + late
    with pytest.raises(InputError, match=":1141: both column 1 and column 2 may be the label"):
        read(text, write)
    assert read(text, write, label_column=str(head.split().index("{t}")))[-1][1] == ["O"]


def test_phrases_are_an_input_for_entities(write):
    ((words, tags),) = read("Ada N I-NP I-PER\nleft V I-VP O\n", write)
    assert (words[0], tags) == (("Ada", "N", "I-NP"), ["I-PER", "O"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rows("{w} {t} O"), ":1: column 1 and column 2 each hold chunk tags.\n.*label_column"),
        (rows(UD + "_\t*"), ":1: no column is plainly the label"),
        ("".join(f"T{k % 9} w{k}\n" for k in range(200)), "the first column looks like tags"),
        (records(lambda w, t: {"tokens": w, "a": t, "b": t}), "a and b each hold chunk tags"),
        (rows("{n} {w} {t}") * 2 + "n/a b O", ":39: the line does not start with a word's number"),
        ("a b\tX Y\nb a\tY X\nc d\tX\n", ":3: the line has 2 words, but 1 tag"),
        ("".join(f"X Y\ta{k} b{k}\n" for k in range(200)), ":1: what is before the tab looks like"),
        ("a\tX\nb\tY\nc\t\n", ":3: a word's label is empty"),
        ("\n".join(TAGGED) + " now", ':4: "now" is not a word/TAG'),
        (
            '{"tokens": ["a"], "tags": [1]}\n{"tokens": ["a"], "tags": []}',
            ':2: "tags" has 0 entries',
        ),
        ('{"tokens": ["a"], "tags": [1]}\n{"tokens": ["a"', ":2: the line is not valid JSON"),
        ('{"tokens": ' + "[" * 10**5, ":1: the line nests too deeply"),
        ('{"text": "ab", "spans": [[1, 3, "X"]]}', ":1: a span from 1 to 3 does not fit"),
        ('{"text": "ab", "spans": [[0, 1, "X"], [1]]}', ':1: "\\[1\\]" is not a span'),
        ("X\ta=1\tb:1e99\nY\ta=2\tb=3\n", ':1: "b:1e99" has a value beyond'),
    ],
    ids=lambda value: value[:20],
)
def test_doubts_and_faults_are_named(text, message, write):
    with pytest.raises(InputError, match=message):
        read(text, write)


@pytest.mark.parametrize("text", [FORMS["slash"][0], FORMS["tokens"][0], "X\ta=1\tb=" + "c" * 40])
def test_a_line_beyond_the_limit_is_refused(text, write, monkeypatch):
    monkeypatch.setattr(tokens, "MAX_RECORD_BYTES", 40)
    with pytest.raises(InputError, match=":1: the line is longer than this format's limit"):
        read(text, write)


@pytest.mark.parametrize(
    "spell",
    [
        lambda m, k: f"{k}-{m}",
        lambda m, k: f"{m}-{k}".lower(),
        lambda m, k: f"{m}_{k}",
        lambda m, k: k,
    ],
)
def test_chunk_tags_are_written_back_as_they_came(spell, write):
    spelled = [[(w, spell(*t.split("-")) if "-" in t else t) for w, t in x] for x in SENTENCES]
    model = learn(write("file", rows("{t} {w}", sentences=spelled)), c=100, threads=1)
    assert predict(model, "file") == rows("{t} {w} {t}", sentences=spelled)
    assert score(model, "file", write("found", predict(model, "file")))["f1"] == 1


def test_the_layout_is_printed_and_comments_are_kept(cli, write):
    text = rows("{n}\t{w}\t{t}", "id\tform\tne\n", "# no. {}\n")
    said = cli("learn", "-c", 100, write("file", text), "model").stderr
    assert (
        "Layout: CoNLL columns, a header, comments, numbered words; word: form; label: ne" in said
    )
    expected = rows("{n}\t{w}\t{t}\t{t}", "id\tform\tne\tpredicted\n", "# no. {}\n")
    assert cli("classify", "file", "model").stdout == expected


def test_each_file_of_a_folder_may_have_the_header(write):
    Path("folder").mkdir()
    for at, each in enumerate(SENTENCES):
        write(f"folder/{at}", rows("{w}\t{t}", "token\ttag\n", sentences=[each]))
    problem = SequenceProblem()
    assert list(problem.read(problem.joined(Source("folder")), Pool(1))) == PLAIN


def test_numbers_are_predicted_as_numbers_and_empty_lines_answered(write):
    model = learn(write("file", '{"tokens": ["a", "b"], "tags": [3, 10]}\n'), c=100, threads=1)
    found = predict(model, write("test", '{"tokens": []}\n{"tokens": ["b"], "id": "é"}\n'))
    assert found == (
        '{"tokens": [], "predicted_tags": []}\n'
        '{"tokens": ["b"], "id": "é", "predicted_tags": [10]}\n'
    )


@pytest.mark.parametrize(
    "expected",
    [
        ["Zoe\u0308", "'", "s", "2nd", "(", "x", ")"],
        ["東", "京", "の", "IT", "。"],
        ["น้", "ำ", "हिन्दी"],
        ["👩🏽\u200d🔬", "🇳🇴", "🇸🇪", "❤\ufe0f"],
    ],
)
def test_the_tokeniser(expected):
    text = "".join(token + "\r\n" * token.isascii() for token in expected)
    assert [text[a:b] for a, b in token_offsets(text)] == expected


def test_no_span_is_lost_in_silence(write, caplog):
    spans = [[0, 4, "A"], [9, 17, "B"], [12, 17, "C"], [8, 9, "D"]]
    lines = [{"text": "Leedsian New York", "label": spans}, {"text": "x", "answer": "reject"}]
    ((words, tags),) = read("\n".join(map(json.dumps, lines)), write)
    assert words == [("Leed",), ("sian",), ("New",), ("York",)]
    assert tags == ["B-A", "O", "B-B", "I-B"]
    for told in ("1 span with an end inside", "overlapping", "holding no token", "1 line left out"):
        assert told in caplog.text


def test_spans_are_scored_by_their_offsets(write):
    gold = {"text": "Leedsian New York", "label": [[0, 5, "A"], [9, 17, "B"]]}
    found = gold | {"predicted_spans": [[0, 8, "A"], [9, 17, "B"], [8, 8, "C"]]}
    files = (Source(write(name, json.dumps(x))) for name, x in (("gold", gold), ("found", found)))
    measures = SequenceProblem().evaluate_sources(*files).measures
    assert measures["precision"] == measures["recall"] == 0.5


def test_crfsuite_attributes(write):
    text = "X\tw=a\tn:0.5\tw=a\nY\tw=\\:\\\\:2\tu=http://x\n\nY\tw=b\t__BOS__\t__EOS__\n"
    expected = [
        ([{"w=a": 2, "n": 0.5}, {"w=:\\": 2, "u=http://x": 1}], ["X", "Y"]),
        ([{"w=b": 1, "__BOS__": 1, "__EOS__": 1}], ["Y"]),
    ]
    assert read(text, write) == expected
    learn("file", c=100, threads=1).save("model")
    model = load("model")
    assert model.predict([x for x, _ in expected]) == [y for _, y in expected]
    for test in (text, "\tw=a\n\tw=\\:\\\\\tnew\n\nw=b\t__BOS__\n"):
        assert predict(model, write("test", test)) == "X\nY\n\nY\n\n"
    for options in ({"n_best": 2}, {"confidence": True}):
        assert (
            score(model, "file", write("found", predict(model, "file", **options)))["accuracy"] == 1
        )


@pytest.mark.parametrize("form", ["tokens", "spans as lists", "slash", "Plus", "two layers"])
def test_data_is_not_replaced_but_predictions_are(form, cli, write):
    text, settings, blind = FORMS[form]
    learn(write("gold", text), c=100, threads=1, **settings).save("model")
    cli("classify", write("blind", blind), "model", "gold", status=1)
    assert Path("gold").read_text() == text
    for _ in range(2):
        cli("classify", "blind", "model", "found")


@pytest.mark.parametrize("form", ["header", "two layers", "Plus", "slash", "spans as lists"])
def test_a_cluster_may_cut_a_file_at_any_example(form, write):
    text, settings, _ = FORMS[form]
    model = learn(write("file", text), c=100, threads=1, **settings)
    problem, first_lines = model.batch, tokens.head(Source("file"))
    batches = list(_batches(Source("file"), problem.example_starts(Source("file"), False), 1))
    assert len(batches) == len(PLAIN)
    shards, predictions = [], ""
    for batch in batches:
        part = Source(write("part", batch.text))
        shards += SequenceProblem(**settings).read_shard(part, Source("file"), Pool(1))
        (part := Source("part"))._head, part._format = first_lines, problem.layout.format
        predictions += b"".join(classify_file(model, part, Pool(1), "best", False)).decode()
    assert shards == PLAIN
    assert predictions == predict(model, "file")


def test_shards_agree_on_the_ids_of_attributes():
    parts = [FeatureNames.hashed(names) for names in (["a", "b"], ["c", "b"])]
    assert FeatureNames.merge(parts).ids == FeatureNames.hashed("abc").ids


def test_featurize_takes_any_form(cli, write):
    cli("featurize", write("plain", rows("{w} {t}")), "expected")
    test = write("test", FORMS["spans as lists"][0])
    cli("featurize", write("train", FORMS["tokens"][0]), "found", test, "again")
    assert Path("found").read_text() == Path("again").read_text() == Path("expected").read_text()


@pytest.mark.parametrize("form", ["{w}\t{a}\t{b}\t{t}\n", "{a}\t{b}\t{w}\t{t}\n"])
def test_the_words_offsets_are_neither_word_nor_input(form, write):
    text, start = "", 0
    for sentence in SENTENCES:
        for word, tag in sentence:
            text += form.format(w=word, a=start, b=start + len(word), t=tag)
            start += len(word) + 1
        text += "\n"
    assert read(text, write) == PLAIN


def test_lines_of_xml_are_kept_and_batches_end_with_sentences(write, monkeypatch):
    text = vertical("{w}\t{t}")
    model = learn(write("file", text), c=100)
    assert predict(model, write("words", vertical("{w}"))) == vertical("{w} {t}")
    monkeypatch.setattr(streams, "BLOCK_BYTES", 30)
    assert predict(model, "file") == vertical("{w}\t{t}\t{t}")
    assert len(list(model.problem.layout.dialect.read_batches(Source("file"), [0]))) > 2
    starts = model.problem.example_starts(Source("file"), True)(text.encode())
    assert [text[at : at + 7] for at in starts] == [f'<s n="{k}' for k in range(4)]


def test_words_that_look_like_xml_stay_words(write):
    text = "<s> S\n<b> B\n</s> E\n\n<s> S\n</s> E\n"
    model = learn(write("file", text), c=100)
    assert predict(model, write("words", "<s>\n<b>\n</s>\n\n<s>\n</s>\n")) == text
    marked = "<s>\n<s>\tS\n<b>\t<b>\n</s>\tE\n</s>\n"
    assert read(marked, write) == [([("<s>",), ("<b>",), ("</s>",)], ["S", "<b>", "E"])]
