"""A model holds no path."""

import shutil
from pathlib import Path

import pytest

from support import EXAMPLES
from svmstruct_py import HookError, load
from svmstruct_py.data_formats.models.model_file import read_model, write_model

PLUGIN = """
from pathlib import Path
from svmstruct_py import Option, Problem

class Shifted(Problem):
    size_psi = 1
    options = (Option("shift", None, "A file with one number.", path=True),)
    def shift(self): return float(Path(self.settings["shift"]).read_text())
    def read_examples(self, source):
        return (tuple(map(int, line.split())) for _, line in source.lines())
    def psi(self, x, y): return [(x - self.shift()) * y / 2]
    def loss(self, y, candidate): return float(y != candidate)
    def classify(self, x, w): return 1 if w @ self.psi(x, 1) > 0 else -1
    def find_most_violated_constraint(self, x, y, w):
        return max((y, -y), key=lambda c: self.loss(y, c) + w @ self.psi(x, c))
"""
KEEPING = """
class Keeping(Shifted):
    def init_model(self, examples): self.kept = super().shift()
    def shift(self): return self.kept
    def get_state(self): return {"kept": self.kept}
    def set_state(self, state): self.kept = state["kept"]
"""


def with_path(model, name, path):
    """Rewrite a model as the first release saved it."""
    document, arrays = read_model(model)
    document["settings"][name] = path
    write_model(model, document, arrays)


@pytest.mark.parametrize(
    ("train", "flag", "file"),
    [
        ("recipes/train.conll", "--template", "recipes/window.template"),
        ("recipes/train.conll", "--vectors", "recipes/words.vec"),
        ("recipes/train.conll", "--cost-matrix", "recipes/costs.txt"),
        ("shapes/train.dat", "--cost-matrix", "shapes/costs.txt"),
        ("sentences/train.mrg", "--template", "sentences/spans.template"),
    ],
)
def test_nothing_that_is_written_names_a_file(train, flag, file, cli, write):
    Path("secret").mkdir()
    data = shutil.copy(EXAMPLES / train, "secret/secret.data")
    flags = flag, shutil.copy(EXAMPLES / file, "secret/secret.file"), "--max-iterations", 2
    cli("learn", *flags, data, "secret/first")
    more = "--init secret/first --c-values 1,2 --checkpoint run --report report --validation"
    cli("learn", *flags, *more.split(), data, data, "model")
    expected = cli("classify", data, "model").stdout
    shutil.rmtree("secret")
    assert cli("classify", EXAMPLES / train, "model").stdout == expected
    with_path(shutil.copy("model", "released"), flag[2:].replace("-", "_"), "/secret/file")
    assert cli("classify", EXAMPLES / train, "released").stdout == expected
    cli("convert", "--to", "svmstruct", "released", "again")
    assert Path("again").read_bytes() == Path("model").read_bytes()
    for model in ("model", "released"):
        shown = cli("inspect", model).stdout + cli("inspect", "--json", model).stdout
        assert flag[2:] in shown
        assert "secret" not in shown
    assert all(b"secret" not in Path(name).read_bytes() for name in ("model", "run", "report"))


def test_a_plug_in_that_reads_its_file_to_predict_is_given_it_again(cli, write):
    problem, shift = ("--problem", write("p.py", PLUGIN)), ("--shift", write("secret", "10"))
    cli("learn", *problem, *shift, write("train", "8 -1\n12 1\n"), "model")
    assert b"secret" not in Path("model").read_bytes()
    assert "Give --shift FILE again" in cli("classify", *problem, "train", "model", status=1).stderr
    with pytest.raises(HookError, match="the file of shift"):
        load("model", "p.py").predict([8])
    assert cli("classify", *problem, *shift, "train", "model").stdout == "-1\n1\n"
    assert load("model", "p.py", shift="secret").predict([8, 12]) == [-1, 1]
    assert "secret" not in cli("inspect", *problem, *shift, "model").stdout
    with_path("model", "shift", "secret")
    assert cli("classify", *problem, "train", "model").stdout == "-1\n1\n"


def test_check_and_init_give_a_plug_in_its_file(cli, write):
    eager = PLUGIN + "    def set_state(self, state): self.shift()\n"
    flags = "--problem", write("p.py", eager), "--shift", write("secret", "10")
    cli("check", *flags, write("train", "8 -1\n12 1\n"))
    cli("learn", *flags, "train", "model")
    assert "Start: 1 weight" in cli("learn", *flags, "--init", "model", "train", "model").stderr


def test_a_plug_in_that_keeps_the_content_needs_no_file(cli, write):
    problem = "--problem", write("p.py", PLUGIN + KEEPING)
    cli("learn", *problem, "--shift", write("secret", "10"), write("train", "8 -1\n12 1\n"), "m")
    Path("secret").unlink()
    assert cli("classify", *problem, "train", "m").stdout == "-1\n1\n"
