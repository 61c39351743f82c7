"""The tagger's UPOS, from the sequence problem."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmstruct_py.core.packed import Packed
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.problem import Purpose
from svmstruct_py.core.sparse_vector import SparseVector
from svmstruct_py.data_formats.models import stored
from svmstruct_py.data_formats.records import Coded
from svmstruct_py.problems.dependency.attributes import Lexicon, normal
from svmstruct_py.problems.dependency.stages import Jackknife, rounded
from svmstruct_py.problems.dependency.treebank import Words
from svmstruct_py.problems.sequence.corpus import Corpus
from svmstruct_py.problems.sequence.layout import Layout
from svmstruct_py.problems.sequence.problem import SequenceProblem

ITERATIONS = 3


@dataclass(eq=False, repr=False)
class Chain:
    """A model of the sequence problem. A word's cluster, if there are any, is a second column."""

    problem: SequenceProblem
    w: SparseVector

    @classmethod
    def learn(cls, words: Words, lexicon: Lexicon, jackknife: Jackknife) -> "Chain":
        tokens, problem, purpose = _tokens(words, lexicon), SequenceProblem(), Purpose()
        layout, costs = Layout.with_label_last(tokens.codes.shape[1]), np.ones(len(words.lengths))
        corpus = Corpus(layout, tokens, words.starts, words.columns["upos"], costs)
        task = problem.bind_oracle(problem.fit_alone(corpus, purpose, Pool(1)), purpose.rule)
        w = SparseVector.of(rounded(jackknife.train(task, "svm", ITERATIONS), np.float16))
        return cls(problem, problem.compact(w))

    def tag(self, words: Words, lexicon: Lexicon, pool: Pool) -> Coded:
        w = self.problem.accepted(self.w)
        return self.problem.tag(_tokens(words, lexicon), words.starts, w, pool, None)

    def get_state(self) -> dict[str, Any]:
        places, values = Packed.of(self.w)
        own = {"nonzero" if places.dtype == np.uint8 else "places": places, "weights": values}
        return {**self.problem.get_state(), "size": len(self.w), **own}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], lexicon: Lexicon) -> "Chain":
        problem = SequenceProblem()
        problem.size_psi = size = stored.whole(state["size"])
        problem.set_state(state)
        stored.writable(problem.labels.names)
        if problem.layout.has_features or len(problem.layout.inputs) != 1 + bool(
            len(lexicon.clustered)
        ):
            raise ValueError("it has other inputs")
        return cls(problem, SparseVector(size, *map(np.asarray, stored.weights(state, size))))


def _tokens(words: Words, lexicon: Lexicon) -> Coded:
    forms = words.columns["form"]
    if not len(lexicon.clustered):
        return Coded(forms.codes[:, None], forms.names)
    clusters = Coded.of(map(str, lexicon.clusters_of(normal(forms.names))[:, 1].tolist()))
    both = Coded.join([forms, Coded(clusters.codes[forms.codes], clusters.names)])
    return Coded(np.ascontiguousarray(both.codes.reshape(2, -1).T), both.names)
