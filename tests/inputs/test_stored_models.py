"""Models in format 1, which every later release must open with the same predictions.

A folder has the model, a test file, and what `classify` wrote. Never write them again.
"""

import re
from pathlib import Path

import pytest

from svmstruct_py import registry
from svmstruct_py.data_formats.models.model_file import read_model

FOLDERS = sorted((Path(__file__).parents[1] / "models" / "format-1").iterdir())
FRACTION = re.compile(r"-?\d+\.\d+(?:e[-+]\d+)?")


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_model_predicts_as_it_did(folder, cli):
    flags = ["--marginals"] if folder.name.endswith(("crf", "generative")) else []
    found = cli("classify", *flags, folder / "test", folder / "model").stdout
    expected = (folder / "predictions").read_text("utf-8")
    assert FRACTION.sub("", found) == FRACTION.sub("", expected)
    numbers = [list(map(float, FRACTION.findall(text))) for text in (found, expected)]
    assert numbers[0] == pytest.approx(numbers[1], rel=1e-6, abs=1e-6)


def test_every_problem_of_that_release_has_a_stored_model():
    stored = {read_model(str(folder / "model"))[0]["problem"] for folder in FOLDERS}
    assert len(stored & set(registry.PROBLEMS)) == 9
