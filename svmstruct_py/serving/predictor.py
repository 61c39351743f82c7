"""A linear model's answers to a few well-formed inputs.

A problem describes itself in a plan, which is JSON, and is stored in the model:

    output   "sequence" or "class", of the `labels`; "sign", of two; or "number"
    tables   that of the nodes, and perhaps one of the edges. Each gives the prefixes in the state
             of its `features`, and of any `names` or word `vectors`; `n_columns` for words, or
             else the `length` of dense vectors; and whether it is `marked`, or has a `constant`.
    order, beam, forbidden   for sequences. The last has a digit for each pair of a penalty.
"""

from __future__ import annotations

import math
import sys
from array import array
from collections.abc import Callable, Mapping

from svmstruct_py.core.model import FEW_INPUTS
from svmstruct_py.cython_ext.api.sparse_weights import SparseWeights
from svmstruct_py.cython_ext.inference.chain.server import ChainServer
from svmstruct_py.features.few import FEW_EXAMPLES, FEW_ROWS, MANY_ROWS
from svmstruct_py.serving.rows import rows_maker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

OUTPUTS = ("sequence", "class", "sign", "number")


class Predictor:
    """The state's arrays are flat, and `w` is an array of `size`, or (places, values).

    A method returns None for inputs that are malformed or very long. If it `judges`, it also does
    for those that the problem might refuse as unlike the training data. The problem then answers,
    or says what is wrong. Each call borrows a server, so there is no lock for a fork to leave held.
    """

    def __init__(
        self, plan: Mapping[str, Any], state: Mapping[str, Any], size: int, w: Any
    ) -> None:
        self.output, self.labels = OUTPUTS[OUTPUTS.index(plan["output"])], list(plan["labels"])
        makers = [rows_maker(state, table) for table in plan["tables"]]
        is_chain, penalty = self.output in ("sequence", "class"), None
        if forbidden := plan.get("forbidden"):
            penalty = array("d", map({"0": 0.0, "1": -math.inf}.__getitem__, forbidden))
        shape = self.labels if is_chain else [None], plan.get("order", 0), plan.get("beam", 0)

        def bare() -> ChainServer:
            nodes, edges = (*(make() for make in makers), None)[:2]
            assert nodes is not None
            return ChainServer(nodes, edges, *shape, self.output == "sequence", FEW_INPUTS)

        if (first := bare()).size_psi != size:
            raise ValueError("the weights do not fit the features")
        if sparse := SparseWeights(first, *w) if isinstance(w, tuple) else None:
            w = sparse.tail

        def server() -> ChainServer:
            (made := bare()).read_from(sparse)
            made.use(w, penalty)
            return made

        self._server, self._idle = server, [server()]
        self.takes_names = f"{plan['tables'][0].get('names')}names" in state

    def predict(self, inputs: Any, judges: bool = True) -> list[Any] | None:
        if self.output in ("sequence", "class"):
            return self._ask(ChainServer.best, inputs, judges)
        scores = self._ask(ChainServer.scores, inputs, judges)
        if scores is None or self.output == "number":
            return scores
        return [self.labels[score > 0] for score in scores]

    def marginals(self, inputs: Any, judges: bool = True) -> list[Any] | None:
        if self.output in ("sequence", "class"):
            return self._ask(ChainServer.marginals, inputs, judges)
        scores = self._ask(ChainServer.scores, inputs, judges)
        if scores is None or self.output == "number":
            return None
        odds = ((math.exp(min(-score, 0)), math.exp(min(score, 0))) for score in scores)
        return [{self.labels[0]: a / (a + b), self.labels[1]: b / (a + b)} for a, b in odds]

    def probability(self, tokens: Any, labels: Any) -> float:
        """Return that of one sequence's labels. Bad ones raise an error."""
        server = self._borrowed()
        try:
            return math.exp(server.log_probability(tokens, labels))
        finally:
            self._idle.append(server)

    def _borrowed(self) -> ChainServer:
        try:
            return self._idle.pop()
        except IndexError:
            return self._server()

    def _ask(
        self, method: Callable[..., list[Any] | None], inputs: Any, judges: bool
    ) -> list[Any] | None:
        if not isinstance(inputs, (list, tuple)):
            if getattr(inputs, "ndim", 0) != 2 or not hasattr(inputs, "tolist"):
                return None
            inputs = inputs.tolist()
        judged_from = MANY_ROWS if len(inputs) < FEW_EXAMPLES else FEW_ROWS // 2
        server = self._borrowed()
        try:
            return method(server, inputs, judged_from if judges else sys.maxsize)
        except (TypeError, ValueError, OverflowError, RecursionError):
            return None
        finally:
            self._idle.append(server)
