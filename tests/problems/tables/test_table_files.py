"""A table gives the vectors and labels that it plainly stands for, however it was saved."""

import gzip
from pathlib import Path

import pytest

from svmstruct_py import Error, InputError, Source, registry
from svmstruct_py.core.pool import Pool
from svmstruct_py.data_formats.datasets.cells import number
from svmstruct_py.data_formats.io import streams

CSV = """length,skin,weight,class
4.5,smooth,1200,pod
0.5,"ridged, dry",,seed
1.25,smooth,30,bulb
4,NA,0,pod
0.75,"ridged, dry",10,seed
"""
# The empty weight counts as the median.
ROWS = [
    ({"length": 4.5, "skin=smooth": 1, "weight": 1200}, "pod"),
    ({"length": 0.5, "skin=ridged, dry": 1, "weight": 20, "weight=?": 1}, "seed"),
    ({"length": 1.25, "skin=smooth": 1, "weight": 30}, "bulb"),
    ({"length": 4, "skin=?": 1}, "pod"),
    ({"length": 0.75, "skin=ridged, dry": 1, "weight": 10}, "seed"),
]
HEADER = """% Seeds
@RELATION drawer
@attribute\tlength integer [0,9]
@attribute 'skin' {smooth,
   'ridged, dry'} % as felt
@attribute weight REAL
@attribute class{pod, bulb, seed}
@data
"""
SEMICOLONS = CSV.replace(",", ";").replace("; ", ", ").replace(".", ",").replace('"', "")
FORMS = {
    "plain": CSV,
    "semicolons": SEMICOLONS.replace("1200", "1.200"),
    "sep": "sep=;\n" + SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "bars": SEMICOLONS.replace(";", "|"),
    "single quotes": CSV.replace('"', "'"),
    "spaces": CSV.replace(",", ", ").replace(",  ", ", "),
    "title": "Seeds, spring\n\n" + CSV,
    "padded title": "Seeds,,,\n,,,\n" + CSV + ",,,\n",
    "comments": "# one, two, three, four\n" + CSV + "# the end\n",
    "empty columns": "".join(f",{line},\n" for line in CSV.splitlines()),
    "rows end in commas": CSV.replace("\n", ",\n").replace("class,", "class"),
    "index": "".join(f"{k - 1 if k else ''},{x}\n" for k, x in enumerate(CSV.splitlines())),
    "R's row names": "".join(f"{k},{x}\n" for k, x in enumerate(CSV.splitlines()))[2:],
    "header twice": CSV.replace("4,NA", CSV.splitlines()[0] + "\n4,NA"),
    "thousands": CSV.replace("1200", '"1,200"').replace(",,", ",?,").replace("NA", ""),
    "line break": CSV.replace("length", '"length\n"').replace("pod\n", '"pod\n"\n'),
    "tabs and an empty row": SEMICOLONS.replace(";", "\t").replace("bulb\n", "bulb\n\t\t\t\n"),
    "no label": CSV + "1,smooth,20,\n",
    "arff": HEADER + CSV.partition("\n")[2].replace(",,", ",?,").replace("NA", "?"),
    "spaced arff": HEADER + "4.5 smooth 1200 pod\n0.5,'ridged, dry', ?, seed, % so\n"
    "1.25\tsmooth\t30\tbulb\n4,,?,0,pod\n.75,'ridged, dry',10,seed\n",
    "sparse arff": HEADER + "{0 4.5,2 1200}\n{0 .5,1 'ridged, dry',2 ?,3 seed}\n"
    "{0 1.25, 2 30, 3 bulb}\n{0 4,1 ?}\n{0 .75,1 'ridged, dry',2 10,3 seed}\n",
}
MARKS = "a,b,wet,windy,cold\n1.5,2,1,0,0\n0.5,3,1,1,0\n2.5,4,0,0,1\n1.5,5,0,0,0\n"
SETS = [("wet",), ("wet", "windy"), ("cold",), ()]


def read(path, problem=None, **settings):
    instance = registry.choose_problem(source := Source(path), problem, settings)
    examples = instance.read(instance.joined(source), Pool(1))
    names = instance.schema.features
    return instance, [({names[id_ - 1]: x[id_] for id_ in x}, y) for x, y in examples]


def table(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [*[[header]] * bool(header), *rows])


def arff_of(csv, relation="days"):
    names, rows = csv.split("\n", 1)
    kinds = [f"@attribute {x} {'real' if len(x) == 1 else '{0,1}'}\n" for x in names.split(",")]
    return f"@relation '{relation}'\n{''.join(kinds)}@data\n{rows}"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("block", [7, 1 << 20])
def test_a_form_gives_the_same_rows(form, block, write, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block)
    problem, rows = read(write("data", FORMS[form]))
    assert (problem.name, rows) == ("multiclass", ROWS)


@pytest.mark.parametrize(
    ("text", "value"),
    [("12%", 0.12), ("$1,200.50", 1200.5), ("−3", -3), ("(4)", -4), ("1 200", 1200), ("1e3", 1e3)],
)
def test_numbers_as_a_spreadsheet_shows_them(text, value):
    assert number(text) == value


@pytest.mark.parametrize(
    "text",
    [
        CSV.partition("\n")[2],
        "red,big,yes\nred,wee,no\nblue,big,no\n",
        "a x x\n" * 9 + "b y y\n" * 9,
    ],
)
def test_a_table_with_no_header_keeps_its_first_row(text, write):
    assert len(read(write("data", text), "multiclass", input_columns="0")[1]) == text.count("\n")


def test_the_header_can_be_told(write):
    write("data", "1,2,3\n5,6,0\n7,8,1\n")
    assert read("data", header=True)[1] == [({"1": 5, "2": 6}, "0"), ({"1": 7, "2": 8}, "1")]


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("PassengerId", lambda k: 1000 - 7 * k),
        ("sample", lambda k: 101 + k),
        ("sample", lambda k: 3 * k + k % 2),
        ("who", lambda k: f"name {k}"),
        (None, lambda k: k + 1),
    ],
)
def test_ids_are_no_features(name, first, write):
    rows = [(first(k), k % 7 + 0.5, "ab"[k // 15]) for k in range(30)]
    found = read(write("data", table(name and f"{name},size,kind", rows)))[1]
    assert [list(x.values()) for x, _ in found] == [[size] for _, size, _ in rows]


def test_years_are_no_ids_and_any_column_can_be_chosen(write):
    rows = [(1990 + k, k % 7 + 0.5, "ab"[k % 2]) for k in range(30)]
    assert read(write("a", table("year,size,kind", rows)))[1][0][0] == {"year": 1990, "size": 0.5}
    assert read(write("b", table("n,size,kind", rows)), input_columns="n")[1][0][0] == {"n": 1990}


@pytest.mark.parametrize(
    ("header", "row", "problem", "labels"),
    [
        ("a,b", lambda k: (k % 5, k % 2), "binary", ["b"]),
        ("a,b", lambda k: (k % 5, k % 3), "multiclass", ["b"]),
        ("a,b", lambda k: (k % 5, k / 4), "regression", ["b"]),
        ("a,b", lambda k: (k % 5, k * k), "regression", ["b"]),
        ("id,Survived,port", lambda k: (k, k % 2, "CQS"[k % 3]), "binary", ["Survived"]),
        ("a,b,notes", lambda k: (k % 5, k % 2, "xyz"[k % 3]), "binary", ["b"]),
        ("a,target,b", lambda k: (k % 5, k % 3, k / 4), "multiclass", ["target"]),
        ("a,label1,label2", lambda k: (k % 5, k % 2, k // 20), "multilabel", ["label1", "label2"]),
        ("a,tags", lambda k: (k % 5, ["x", "x|y", "y|z", "z"][k % 4]), "multilabel", ["tags"]),
        ("a,place", lambda k: (k % 5, f'"{"pqr"[k % 3]}, UK"'), "multiclass", ["place"]),
        ("qid,a,grade", lambda k: (k // 4, k % 5, k % 3), "rank", ["grade"]),
    ],
)
def test_the_labels_imply_the_problem(header, row, problem, labels, write):
    source = Source(write("data", table(header, map(row, range(40)))))
    (instance := registry.choose_problem(source, None, {})).read(source, Pool(1))
    assert (instance.name, instance.schema.names("label")) == (problem, labels)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("a,class,bought", lambda k: (k / 4, k % 3, k % 2)),
        (None, lambda k: ("xyz"[k % 3], k / 4, k % 5, k % 7 / 2)),
        ("a,kind of pod,checked", lambda k: (k / 4, k % 3, "yes")),
        ("a,name", lambda k: (k / 4, f"car {k}")),
        ("a,wet,windy,cold", lambda k: (k / 4, k % 2, k // 20, k % 3 // 2)),
    ],
)
def test_a_doubt_about_the_labels_names_the_option(header, row, cli, write):
    write("data", table(header, map(row, range(40))))
    assert "--label-column" in cli("learn", "data", "model", status=1).stderr


@pytest.mark.parametrize("kinds", ["nbb", "bnbbb", "bbbb"])
def test_mulan_labels_without_their_list_are_asked_for(kinds, cli, write):
    types = {"n": "numeric", "b": "{0,1}"}
    lines = [
        "@relation r",
        *(f"@attribute a{at} {types[x]}" for at, x in enumerate(kinds)),
        "@data",
    ]
    lines += [",".join(str(k >> at & 1 if x == "b" else k / 4) for at, x in enumerate(kinds))
              for k in range(32)]  # fmt: skip
    message = cli("learn", write("data", "\n".join(lines)), "model", status=1).stderr
    assert "XML" in message
    assert "--label-column" in message


def test_label_sets_in_every_form(write):
    write("days.xml", '<labels xmlns="urn:x"><label name="wet"><label name="windy"/></label>'
          '<label name="cold"/></labels>')  # fmt: skip
    found = [
        read(write("a", MARKS), "multilabel"),
        read("a", label_column="wet..cold"),
        read(write("b", arff_of(MARKS, "days: -C -3"))),
        read(write("days-train.arff.gz", gzip.compress(arff_of(MARKS).encode()))),
    ]
    assert [[y for _, y in rows] for _, rows in found] == [SETS] * 4


def test_the_files_of_a_folder_are_matched_by_name(write):
    Path("data").mkdir()
    write("data/a.csv", "".join(CSV.splitlines(keepends=True)[:4]))
    write("data/b.csv", "class;weight;skin;length\npod;0;;4\nseed;10;ridged, dry;0.75\n")
    assert read("data")[1] == ROWS
    write("data/c.csv", CSV.replace("1.25", "1.2.5"))
    with pytest.raises(InputError, match=r'c\.csv:4: "1.2.5" in column "length" is not a number'):
        read("data")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV + "1,smooth,pod\n", ":7: the line has 3 columns, but the table has 4"),
        (CSV + '1,smooth,2,"pod\n1,smooth,2,pod\n', ":7: a quote is not closed"),
        (CSV.replace("1.25", "1.2x"), ':4: "1.2x" in column "length" is not a number'),
        (CSV.replace("1200", "1e99"), ':2: "1e99" in column "weight" is above 3.4e'),
        ("a," * 100_001 + "b\n", ":1: a table may have at most 100,000 columns"),
        (CSV + "1," + "x" * 200_000 + ",2,pod\n", ":7: .* over 131,072 characters"),
        (HEADER + "1,smooth,2,pods\n", ':9: "pods" is not among the values of "class"'),
        (HEADER + "1,smooth,pod\n", ":9: .* for each of 4 attributes"),
        (HEADER + "{4 1}\n", ":9: .* with indices from 0"),
        ("Sentence #,Word,Tag\nSentence: 1,Ann,B-per\n,runs,O\n", ":2: .* the tokens of sentences"),
        ("3 4 2\n0 0:1\n1 1:1\n", ":1: the header counts 3 examples, but there are 2"),
        ("2 4 2\n0 0:1\n1 7:1\n", ":3: there is a feature 7, but the header counts 4"),
        ("2 4 2\n0 0:1\n1,5 1:1\n", ":3: there is a label 5, but the header counts 2"),
        ("1 0:1 1:2 2:-1\n-1 0:2 1:-1 2:5\n", ":1: this is LIBSVM's precomputed kernel"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_broken_file_is_named_with_its_line(text, message, write):
    with pytest.raises(Error, match=f"data{message}"):
        read(write("data", text))


def test_counts_above_label_sets_are_no_example(cli, write):
    lines = "0 0:2 3:1\n1,2 1:2\n 2:1\n"
    for name, text in {"a": lines, "b": "3 4 3\n" + lines}.items():
        cli("learn", "--problem", "multilabel", write(name, text), f"{name}.model")
    assert cli("classify", "b", "b.model").stdout == cli("classify", "a", "a.model").stdout


def test_feature_0_may_be_a_feature(cli, write):
    assert "3 features" in cli("learn", write("a", "1 0:1 1:2 2:3\n2 0:2 1:5 2:1\n"), "m").stderr


def test_tabs_part_tokens_unless_they_are_plainly_a_table(write):
    rows = "".join(f"{word}\t{k}\t{'NV'[k % 2]}\n" for k, word in enumerate("abcdefgh"))
    texts = {"sequence": f"word\tlength\ttag\n{rows}", "binary": f"shop\tsize\tkind\n{rows}"}
    texts["multiclass"] = "sky\twind\tclass\n" + "grey\tlow\ta\ngrey\tlow\tb\nblue\tlow\tc\n" * 4
    for problem, text in texts.items():
        assert registry.choose_problem(Source(write("data", text)), None, {}).name == problem
