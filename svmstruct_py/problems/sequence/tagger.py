"""Decoding a batch of sequences on all threads, within the memory that there is."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmstruct_py.cython_ext.arrays import Codes, Floats, Indices
from svmstruct_py.cython_ext.chain_likelihood import write_marginals
from svmstruct_py.cython_ext.chain_oracle import Chains
from svmstruct_py.data_formats.errors import counted
from svmstruct_py.kernels.spaces import identity
from svmstruct_py.limits import require_memory
from svmstruct_py.pool import Pool
from svmstruct_py.problems.sequence.encoders import Encoder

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


def require_lattice(
    encoder: Encoder,
    n_labels: int,
    starts: Indices,
    threads: int,
    beam: int = 0,
    counting: bool = False,
) -> None:
    """Each thread may get one of the longest sequences. `counting` states carry their errors."""
    lengths = np.sort(np.diff(starts))[-threads:].tolist() or [0]
    states = n_labels ** max(encoder.order, 1)
    per_token = n_labels + (n_labels**2 if encoder.edges is not None else 0)
    needed = 0
    for length in lengths:
        cells = states * (length + 2 if counting else 2)
        needed += length * (per_token + (4 * min(beam, cells) if beam else cells))
    require_memory(
        needed,
        f"searching a sequence of {counted(lengths[-1], 'token')}",
        "Use --beam, lower --transition-order, or split the sequence."
        + (" Slack rescaling and squared slacks are quadratic in its length." * counting),
    )
