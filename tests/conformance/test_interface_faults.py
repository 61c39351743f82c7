"""What an outside problem or learner gets wrong is named, and what it leaves out has a default."""

import numpy as np
import pytest

from support.outside.grades import Grades, Sample
from support.outside_learner import Pegasos
from svmstruct_py import HookError, Option, UsageError, learn
from svmstruct_py.core.learner import Learner
from svmstruct_py.core.problem import BatchProblem
from svmstruct_py.estimators import MulticlassClassifier
from svmstruct_py.learners.crf.learner import Crf

EXAMPLES = list(Sample.examples)


def test_c_is_not_chosen_by_a_measure_of_unknown_direction():
    class Erring(Grades):
        measure = "error"

        def evaluate(self, gold, predicted):
            return {"error": float(np.mean(np.not_equal(gold, predicted)))}

    with pytest.raises(UsageError, match="which way that is better"):
        learn(EXAMPLES, Erring, c="cv", folds=2)


def test_the_default_measure_compares_outputs_of_any_shape():
    gold = [[[0, 1], [2]], ("S", ("a", "b")), np.array([1, 2]), 3]
    predicted = [[[0, 1], [2]], ["S", ["a", "b"]], [1.0, 2.0], 4]
    assert BatchProblem.evaluate(Grades(), gold, predicted) == {"mean_loss": 0.25}


def test_a_size_that_the_oracle_does_not_have_is_refused():
    class Short(Grades):
        def fit(self, statistics, purpose):
            yield from super().fit(statistics, purpose)
            self.size_psi -= 1

    with pytest.raises(HookError, match="sets size_psi to 26, but its oracle has 27"):
        learn(EXAMPLES, Short)


@pytest.mark.parametrize("name", ["gap", "seed", "folds"])
def test_a_learner_cannot_have_an_option_with_the_name_of_a_keyword(name):
    class Clashing(Pegasos):
        options = (Option(name, 2, "Unused."),)

    with pytest.raises(HookError, match=f"Clashing must rename its option {name}"):
        learn(EXAMPLES, Grades, method=Clashing)


def test_a_learner_without_state_is_named_when_one_is_needed():
    class Forgetful(Pegasos):
        state = Learner.state

    with pytest.raises(HookError, match="Forgetful lacks the method state"):
        learn(EXAMPLES, Grades, method=Forgetful, c="cv", folds=2, max_iterations=3)


def test_a_subclass_of_the_crf_has_probabilities_and_its_own_name():
    class Mine(Crf):
        pass

    assert hasattr(MulticlassClassifier(method=Mine), "predict_proba")
    with pytest.raises(UsageError, match="method='Mine' would keep every row"):
        learn([([1.0], 0), ([2.0], 1)], "multiclass", method=Mine, kernel="rbf")
