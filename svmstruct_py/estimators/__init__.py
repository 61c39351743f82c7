"""Estimators for scikit-learn. The names in `__all__` are public; the submodules are private."""

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "svmstruct_py.estimators needs scikit-learn: pip install 'svmstruct-py[sklearn]'",
        name=error.name,
    ) from error

from svmstruct_py.estimators.classifiers import BinaryClassifier, MulticlassClassifier
from svmstruct_py.estimators.graph import GraphTagger
from svmstruct_py.estimators.multilabel import MultilabelClassifier
from svmstruct_py.estimators.scorers import Ranker, Regressor
from svmstruct_py.estimators.sequence import SequenceTagger

__all__ = [
    "BinaryClassifier",
    "GraphTagger",
    "MulticlassClassifier",
    "MultilabelClassifier",
    "Ranker",
    "Regressor",
    "SequenceTagger",
]

# Pickles then hold the public names, which outlast the layout of this package.
for _name in __all__:
    globals()[_name].__module__ = __name__
