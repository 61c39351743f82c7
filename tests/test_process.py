"""What the programs change in their process, and the library leaves alone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TEXT = "1 qid:1 1:1\n2 qid:1 2:1\n2 qid:2 2:1\n"
PLAIN = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS")}


def run(script, *arguments):
    command = [sys.executable, "-c", f"if True:{script}", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=PLAIN, check=False)


def test_the_library_leaves_the_process_alone(write):
    write("train", TEXT)
    done = run("""
        import gc, os, sys, threading
        def state():
            return dict(os.environ), gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()
        before = state()
        import svmstruct_py.cli, svmstruct_py.compat
        svmstruct_py.learn("train", "sequence")
        assert svmstruct_py.compat.svm_hmm_learn(["-c", "1", "train", "model"]) == 0
        assert state() == before
        assert all(each.daemon for each in threading.enumerate()[1:])""")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("train", "status"), [("train", 0), ("missing", 1)])
def test_a_program_ends_with_its_status_and_output_and_imports_no_other_problem(
    train, status, write
):
    script = """
        import sys
        from svmstruct_py.compat import svm_hmm_learn
        status = svm_hmm_learn()
        print(*sys.modules, end=" unflushed")
        sys.exit(status)"""
    write("train", TEXT)
    done = run(script, "-c", "1", train, "model")
    words = set(done.stdout.split())
    assert done.returncode == status
    assert Path("model").exists() == (status == 0)
    assert {"unflushed", "svmstruct_py.problems.sequence"} <= words
    assert not words & {"click", "scipy", "svmstruct_py.problems.binary"}
