"""An entry point is all that it takes to be in this suite."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]
ENTRY_POINTS = """
[svmstruct_py.problems]
grades = support.outside.grades:Grades
[svmstruct_py.learners]
pegasos = support.outside_learner:Pegasos
"""


def test_an_installed_problem_and_learner_are_run_and_conform(tmp_path):
    (folder := tmp_path / "outside-1.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: outside\nVersion: 1\n")
    (folder / "entry_points.txt").write_text(ENTRY_POINTS)
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    files = [TESTS / "conformance" / f"test_{name}.py" for name in ("bounds", "models", "searches")]
    chosen = "grades or multiclass-pegasos"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "-k", chosen, *files],
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    for pairing in ("grades-svm", "grades-pegasos", "multiclass-pegasos"):
        assert f"test_a_run_resumes_from_its_checkpoint[{pairing}] PASSED" in done.stdout
