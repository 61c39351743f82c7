"""The programs of the SVM-light family, as translations onto the library.

Scripts call these in loops, so each imports only what it runs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module

from svmstruct_py import process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _program(module: str, name: str) -> Callable[..., int]:
    def load() -> Any:
        return getattr(import_module(f"{__name__}.{module}"), name)

    def as_process() -> int:
        with process.starting(uses_blas=name == "svm_perf_learn"):
            program = load()
        return int(program.main(name, None))

    def main(arguments: Sequence[str] | None = None) -> int:
        """Without `arguments`, this is the whole process, and may change its settings."""
        if arguments is None:
            return process.without_teardown(as_process)
        return int(load().main(name, arguments))

    return main


svm_learn = _program("light.learn", "svm_learn")
svm_classify = _program("light.classify", "svm_classify")
svm_multiclass_learn = _program("struct.multiclass", "svm_multiclass_learn")
svm_multiclass_classify = _program("struct.multiclass_classify", "svm_multiclass_classify")
svm_hmm_learn = _program("struct.hmm", "svm_hmm_learn")
svm_hmm_classify = _program("struct.hmm_classify", "svm_hmm_classify")
svm_perf_learn = _program("struct.perf", "svm_perf_learn")
svm_perf_classify = _program("struct.perf_classify", "svm_perf_classify")
svm_rank_learn = _program("struct.rank", "svm_rank_learn")
svm_rank_classify = _program("struct.rank_classify", "svm_rank_classify")
