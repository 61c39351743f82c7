"""Decoding a batch of sequences on all threads, within the memory that there is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from svmstruct_py.core.limits import require_memory
from svmstruct_py.core.pool import Pool
from svmstruct_py.core.sparse_vector import SparseVector, Weights, dense, table_scores
from svmstruct_py.cython_ext.base.arrays import Codes, Floats, Indices, Mask
from svmstruct_py.cython_ext.inference.chain.k_best import ChainKBest
from svmstruct_py.cython_ext.inference.chain.likelihood import write_marginals
from svmstruct_py.cython_ext.inference.chain.oracle import Chains
from svmstruct_py.data_formats.errors import Message, counted
from svmstruct_py.features.kernels.spaces import identity
from svmstruct_py.problems.n_best import ListLimit
from svmstruct_py.problems.sequence.encoders import Encoder, Rows

Worker = TypeVar("Worker")

SEQUENCES_A_CALL = 64
# Forward-backward subtracts scores from each other, so it cannot take -inf.
IMPROBABLE = -1e250


class Paths(NamedTuple):
    """One sequence's best labellings, a row each."""

    codes: Codes
    scores: Floats
    confidences: Floats | None


@dataclass(eq=False, repr=False)
class Tagger:
    """`allowed` is by token and label. `penalty` forbids pairs, as `Chains.predict` takes it."""

    rows: Rows
    w: Weights
    starts: Indices
    n_labels: int
    order: int
    beam: int
    pool: Pool
    allowed: Mask | None = None

    def best(self, penalty: Floats | None) -> Codes:
        (chains, w), codes = self._chains(-np.inf), np.empty(self.starts[-1], np.int32)
        self._share(chains.fork, lambda own, first, end: own.predict(w, first, end, codes, penalty))
        return codes

    def marginals(self) -> Floats:
        (chains, w), out = self._chains(IMPROBABLE), np.empty((self.starts[-1], self.n_labels))
        self._share(chains.fork, lambda own, first, end: write_marginals(own, w, first, end, out))
        return out if self.allowed is None else out * self.allowed

    def least_loss(self, marginals: Floats, costs: Floats | None, penalty: Floats | None) -> Codes:
        """Return the labels whose expected costs, or chances of error, have the least sum."""
        gains = marginals if costs is None else -np.einsum("tk,kl->tl", marginals, costs)
        rows = Rows(identity(len(gains)), None)
        return replace(self, rows=rows, w=gains.ravel(), order=0).best(penalty)

    def shortfalls(self, penalty: Floats | None) -> Floats:
        """Return how far the best path with each label at each token is behind the best of all."""
        (chains, w), out = self._chains(-np.inf), np.empty((self.starts[-1], self.n_labels))

        def work(k_best: ChainKBest, first: int, end: int) -> None:
            for example in range(first, end):
                k_best.write_shortfalls(example, out)

        self._share(lambda: ChainKBest(chains, w, penalty), work)
        return out

    def n_best(self, limit: ListLimit, penalty: Floats | None, confidence: bool) -> list[Paths]:
        (chains, w), lengths = self._chains(-np.inf), np.diff(self.starts).tolist()
        shortfalls = self.shortfalls(penalty) if confidence else None
        found = [Paths(np.zeros((1, 0), np.int32), np.zeros(1), None)] * len(lengths)

        def work(k_best: ChainKBest, first: int, end: int) -> None:
            for at in range(first, end):
                codes, scores = k_best.n_best(at, limit.to_seek(lengths[at]))
                limit.check(lengths[at], len(scores))
                own = None if shortfalls is None else shortfalls[slice(*self.starts[at : at + 2])]
                found[at] = Paths(codes, scores, None if own is None else margins(own, codes))

        self._share(lambda: ChainKBest(chains, w, penalty), work)
        return found

    def _chains(self, forbidden: float) -> tuple[Chains, Floats]:
        """Under restrictions the tokens' scores stand in for the weights, as under a kernel."""
        (nodes, edges), w = self.rows, self.w
        if self.allowed is not None:
            scores = table_scores(nodes, w, self.n_labels, self.pool)
            scores[~self.allowed], rest = forbidden, dense(w[nodes.n_features * self.n_labels :])
            nodes, w = identity(nodes.n_rows), np.concatenate([scores.ravel(), rest])
        beam = min(self.beam, 2**62)
        chains = Chains(nodes, edges, self.starts, self.n_labels, self.order, beam)
        return chains, w.read_by(chains) if isinstance(w, SparseVector) else w

    def _share(self, make: Callable[[], Worker], work: Callable[[Worker, int, int], None]) -> None:
        n = len(self.starts) - 1
        firsts = range(0, n if self.starts[-1] else 0, SEQUENCES_A_CALL)
        self.pool.share(
            lambda worker, first: work(worker, first, min(first + SEQUENCES_A_CALL, n)),
            [make() for _ in range(max(min(self.pool.threads, len(firsts)), 1))],
            firsts,
        )


def margins(shortfalls: Floats, codes: Codes) -> Floats:
    """Return by how much the best path with each chosen label beats the best one without it.

    `codes` is one path, or has one in each row.
    """
    padded = np.pad(shortfalls, ((0, 0), (0, 1)), constant_values=np.inf)
    least, second = np.partition(padded, 1, axis=1)[:, :2].T
    own = shortfalls[np.arange(len(shortfalls)), codes]
    return np.asarray(np.where(own == least, second, least) - own)


def require_lattice(
    encoder: Encoder,
    n_labels: int,
    starts: Indices,
    threads: int,
    beam: int = 0,
    steps: int = 0,
) -> None:
    """Each thread may get one of the longest sequences. An error may add `steps` to a state."""
    lengths = np.sort(np.diff(starts))[-threads:].tolist() or [0]
    states = n_labels ** max(encoder.order, 1)
    per_token = n_labels + (n_labels**2 if encoder.edges is not None else 0)
    needed = 0
    for length in lengths:
        cells = states * (length * steps + 2)
        needed += length * (per_token + (4 * min(beam, cells) if beam else cells))
    require_memory(
        needed,
        f"searching a sequence of {counted(lengths[-1], 'token')}",
        Message(
            "Use {beam}, lower {transition_order}, or split the sequence.{}",
            " Slack rescaling and squared slacks are quadratic in its length." * bool(steps),
        ),
    )
