"""A model with the methods of python-crfsuite's `Tagger`."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from svmstruct_py.core.errors import InputError
from svmstruct_py.core.model import Model
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Decoding
from svmstruct_py.estimators.errors import naming_parameters
from svmstruct_py.inspection.export import named_weights
from svmstruct_py.serving.predictor import Predictor


class Info(NamedTuple):
    """The weights that are not 0, by (attribute, label) and by (label, next label)."""

    state_features: dict[tuple[str, str], float]
    transitions: dict[tuple[str, str], float]
    attributes: dict[str, int]


class Tagger:
    """It answers whatever is well formed, as CRFsuite does, even if it knows none of the features.

    Threads may share it, except for what reads the last sequence: `tag()` with no argument,
    `marginal` and `probability`.
    """

    def __init__(self, model: Model) -> None:
        predictor = model.predictor
        if not isinstance(predictor, Predictor) or not predictor.takes_names:
            raise InputError("this model does not tag dicts of features.")
        self.model, self._predictor = model, predictor
        self.set([])

    def labels(self) -> list[Any]:
        return list(self._predictor.labels)

    def set(self, xseq: Any) -> None:
        self._tokens, self._marginals = tokens_of(xseq), list[dict[Any, float]]()

    def tag(self, xseq: Any = None) -> list[Any]:
        if xseq is not None:
            self.set(xseq := tokens_of(xseq))
        return self.best(self._tokens if xseq is None else xseq)

    def marginal(self, y: Any, pos: int) -> float:
        self._marginals = self._marginals or self.marginals(self._tokens)
        return self._marginals[pos][y]

    def probability(self, yseq: Iterable[Any]) -> float:
        return self._predictor.probability(self._tokens, yseq)

    def best(self, xseq: Any) -> list[Any]:
        inputs = [tokens_of(xseq)]
        labels: list[Any] = (self._predictor.predict(inputs, False) or self._slowly(inputs))[0]
        return labels

    def marginals(self, xseq: Any) -> list[dict[Any, float]]:
        inputs = [tokens_of(xseq)]
        found = self._predictor.marginals(inputs, False) or self._slowly(inputs, marginals=True)
        return list(found[0])

    def info(self) -> Info:
        return self._info

    @cached_property
    def _info(self) -> Info:
        tables: dict[str, dict[tuple[str, str], float]] = {"features": {}, "transitions": {}}
        for table, feature, label, weight in named_weights(self.model):
            tables.setdefault(table, {})[feature, label] = weight
        names = dict.fromkeys(name for name, _ in tables["features"])
        numbers = {name: number for number, name in enumerate(names)}
        return Info(tables["features"], tables["transitions"], numbers)

    def _slowly(self, inputs: list[Any], marginals: bool = False) -> list[Any]:
        """Take a very long sequence, or say what is wrong with a bad one."""
        with naming_parameters():
            decoding = Decoding(marginals=marginals)
            return self.model.batch.decode(inputs, self.model.weights, Pool(1), decoding)


def tokens_of(xseq: Any) -> Any:
    """Return a list, from any iterable or python-crfsuite's `ItemSequence`; or else what it is."""
    if isinstance(xseq, (list, str, bytes, Mapping)):
        return xseq
    if isinstance(xseq, Iterable):
        return list(xseq)
    return xseq.items() if hasattr(xseq, "items") else xseq
