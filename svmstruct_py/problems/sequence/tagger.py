"""Decoding a batch of sequences on all threads."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmstruct_py.cython_ext.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.chain_likelihood import write_marginals
from svmstruct_py.cython_ext.chain_oracle import Chains
from svmstruct_py.kernels.spaces import identity
from svmstruct_py.pool import Pool

SEQUENCES_A_CALL = 64


@dataclass(frozen=True)
class Tagger:
    """`penalty` forbids pairs of labels, as `Chains.predict` takes it."""

    chains: Chains
    w: Floats
    starts: Indices
    n_labels: int
    pool: Pool

    def best(self, penalty: Floats | None) -> Codes:
        codes = np.empty(self.starts[-1], np.int32)
        self._share(lambda chains, first, end: chains.predict(self.w, first, end, codes, penalty))
        return codes

    def marginals(self) -> Floats:
        out = np.empty((self.starts[-1], self.n_labels))
        self._share(lambda chains, first, end: write_marginals(chains, self.w, first, end, out))
        return out

    def fewest_errors(self, marginals: Floats, penalty: Floats | None) -> Codes:
        """Return the labels whose probabilities have the largest sum."""
        rows = identity(len(marginals))
        chains = Chains(rows, None, self.starts, self.n_labels, 0, 0)
        return Tagger(chains, marginals.ravel(), self.starts, self.n_labels, self.pool).best(
            penalty
        )

    def _share(self, work: Callable[[Chains, int, int], None]) -> None:
        n = len(self.starts) - 1
        firsts = range(0, n if self.starts[-1] else 0, SEQUENCES_A_CALL)
        forks = (self.chains.fork() for _ in range(min(self.pool.threads, len(firsts)) - 1))
        self.pool.share(
            lambda chains, first: work(chains, first, min(first + SEQUENCES_A_CALL, n)),
            [self.chains, *forks],
            firsts,
        )
