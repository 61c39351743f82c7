"""scikit-learn's own checks, its meta-estimators, and the manual."""

import logging
import pickle
import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_iris, make_multilabel_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from support import EXAMPLES
from svmstruct_py import Error
from svmstruct_py.estimators import (
    BinaryClassifier,
    MulticlassClassifier,
    MultilabelClassifier,
    SequenceTagger,
)

EQUIVALENCE = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
# These take y, the predictions or classes_ to be a vector.
WITH_VECTORS = [
    "check_classifiers_train",
    "check_classifiers_classes",
    "check_classifiers_one_label_sample_weights",
    "check_classifier_multioutput",
    "check_decision_proba_consistency",
    "check_estimator_sparse_array",
    "check_estimator_sparse_matrix",
]


class WithVectors(ClassifierMixin, BaseEstimator):
    """A MultilabelClassifier that takes a vector as its one label, with that label's classes_."""

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y, sample_weight=None):
        self.shape_ = (-1, *np.shape(y)[1:])
        self.fitted_ = clone(self.estimator).fit(X, np.reshape(y, (len(y), -1)), sample_weight)
        self.classes_ = self.fitted_.classes_[0]
        return self

    def predict(self, X):
        return self.fitted_.predict(X).reshape(self.shape_)

    def decision_function(self, X):
        return self.fitted_.decision_function(X).reshape(self.shape_)

    def predict_proba(self, X):
        on = self.fitted_.predict_proba(X)
        return np.hstack([1 - on, on]) if len(self.shape_) == 1 else on

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.input_tags.sparse = False, True
        return tags


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@estimator_checks.parametrize_with_checks(
    [kind(max_iter=30) for kind in (BinaryClassifier, MulticlassClassifier, MultilabelClassifier)],
)
def test_checks(estimator, check):
    name = check.func.__name__
    if name in EQUIVALENCE:
        # The folds and the defaults of C and bias_value count rows, and the check compares to 1e-7.
        estimator = type(estimator)(C=10, bias_value=1, gap=1e-12, calibration_folds=0)
    elif name in WITH_VECTORS and isinstance(estimator, MultilabelClassifier):
        estimator = WithVectors(estimator)
    check(estimator)


@pytest.mark.parametrize("check", EQUIVALENCE)
@pytest.mark.parametrize("kind", [BinaryClassifier, MulticlassClassifier, MultilabelClassifier])
def test_a_weight_is_a_repeat_in_counting(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind(method="generative"))


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
    ],
)
def test_the_tagger_passes_the_checks_that_need_no_matrix(check):
    getattr(estimator_checks, check)("SequenceTagger", SequenceTagger())


def test_grid_search_over_a_pipeline_in_two_processes():
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.map(dict(enumerate(["setosa", "versicolor", "virginica"])))
    pipeline = make_pipeline(StandardScaler(), MulticlassClassifier(gamma=0.2))
    grid = {
        "multiclassclassifier__kernel": ["linear", "rbf"],
        "multiclassclassifier__C": [1e-3, 1e4],
    }
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.94
    assert search.best_estimator_[-1].C_ == 1e4


@pytest.mark.parametrize("n_labels", [2, 4])
@pytest.mark.parametrize("method", ["svm", "crf"])
def test_scorers_take_indicator_matrices(n_labels, method):
    X, y = make_multilabel_classification(150, n_classes=n_labels, n_labels=1, random_state=0)
    estimator = MultilabelClassifier(method=method)
    assert cross_val_score(estimator, X, y, cv=2, scoring="roc_auc").mean() > 0.8
    assert cross_val_predict(estimator, X, y, cv=2, method="decision_function").shape == y.shape


@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}, {"kernel": "rbf", "low_rank": 9}])
def test_fitted_estimators_pickle(options, tmp_path):
    X, y = make_multilabel_classification(40, random_state=0)
    for estimator, inputs, outputs in [
        (BinaryClassifier(loss="f1"), X, y[:, 0]),
        (MulticlassClassifier(), X, y.sum(axis=1)),
        (MultilabelClassifier(pairs="tree"), X, y),
        (SequenceTagger(), X.reshape(10, 4, -1), y[:, 0].reshape(10, 4)),
    ]:
        estimator.set_params(**options).fit(inputs, outputs)
        joblib.dump(estimator, path := tmp_path / type(estimator).__name__)
        for copy in (pickle.loads(pickle.dumps(estimator)), joblib.load(path, mmap_mode="r")):
            assert np.array_equal(
                copy.decision_function(inputs), estimator.decision_function(inputs)
            )
            assert copy.certificate_ == estimator.certificate_
        assert not hasattr(clone(estimator), "model_")
        assert hasattr(estimator, "coef_") == (not options)


def test_an_unfinished_run_warns_once(caplog):
    X, y = load_iris(return_X_y=True)
    with caplog.at_level(logging.WARNING), pytest.warns(ConvergenceWarning, match="max_iter"):
        estimator = MulticlassClassifier(max_iter=2, gap=1e-9).fit(X, y)
    assert (estimator.n_iter_, estimator.certificate_.converged) == (2, False)
    assert not caplog.records


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": -1}, "^C must be above 0"),
        ({"max_iter": 0}, "^max_iter must be at least 1"),
        ({"method": "perceptron", "C": 1}, "takes no C"),
        ({"loss": "f2"}, "^loss must be one of"),
        ({"kernel": "cubic"}, "^kernel must be one of"),
        ({"min_count": 1000}, "Lower min_count"),
        ({"pos_label": "x"}, "the classes are"),
        ({"loss": "f1", "class_weight": "balanced"}, "only loss='hinge'"),
    ],
)
def test_errors_name_the_parameter_and_leave_no_old_model(options, message):
    X, y = load_iris(return_X_y=True)
    estimator = BinaryClassifier().fit(X, y == 0)
    with pytest.raises(ValueError, match=message) as caught:
        estimator.set_params(**options).fit(X, y == 0)
    assert isinstance(caught.value, Error)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


def test_only_the_estimators_need_scikit_learn():
    code = (
        "import sys; sys.modules['sklearn'] = None\n"
        "import svmstruct_py.cli, svmstruct_py.compat; from svmstruct_py import *\n"
        "print(flush=True); import svmstruct_py.estimators"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "\n"
    assert result.stderr.endswith("pip install 'svmstruct-py[sklearn]'\n")


def test_manual(write):
    Path("examples").symlink_to(EXAMPLES)
    text = (EXAMPLES.parent / "docs/guide/sklearn.md").read_text()
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, {})
    assert Path("model").exists()
