"""sklearn-crfsuite's `CRF`, `metrics` and `scorers`. The other submodules are private."""

# Importing it first gives the advice on installing scikit-learn.
import svmstruct_py.estimators  # noqa: F401
from svmstruct_py.crfsuite import metrics, scorers
from svmstruct_py.crfsuite.estimator import CRF

__all__ = ["CRF", "metrics", "scorers"]

# Pickles then hold the public name, which outlasts the layout of this package.
CRF.__module__ = __name__
