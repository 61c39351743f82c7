"""The linear-chain CRF (Lafferty et al. 2001). Chains of one token are logistic regression."""

from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np

from svmstruct_py.cython_ext.inference.chain.oracle cimport EDGES, NODES, Chains
from svmstruct_py.cython_ext.inference.chain.decoder cimport Chain, power
from svmstruct_py.cython_ext.inference.chain.forward_backward cimport ForwardBackward
from svmstruct_py.cython_ext.api.likelihood cimport Likelihood, Sums, add_rows, singles
from svmstruct_py.cython_ext.api.rows import check_range
from svmstruct_py.cython_ext.base.simd cimport add_scaled

# Forward-backward subtracts scores from each other, so it cannot take -inf.
cdef double IMPROBABLE = -1e250


cdef class ChainLikelihood(Likelihood):
    cdef Chains chains
    cdef const int32_t[::1] truth
    cdef ForwardBackward found

    def __init__(self, Chains chains not None, truth):
        chains.check_labels(truth)
        self.outputs = self.chains = chains.fork()
        self.truth, self.found = truth, ForwardBackward(chains.n_labels, chains.order)
        self.row_starts = None if chains.has_edges else np.asarray(chains.starts)

    def fork(self):
        return ChainLikelihood(self.chains, self.truth)

    cdef int observe(self, Py_ssize_t example) except -1 nogil:
        cdef int64_t first = self.chains.starts[example], t
        for t in range(self.chains.starts[example + 1] - first):
            self.chains.add_terms(first, &self.truth[first], t, 0, 1)
        return 0

    cdef double expect(
        self, Py_ssize_t example, const double* w, const Sums* sums, double factor
    ) except? -1 nogil:
        cdef int64_t first = self.chains.starts[example]
        cdef Chain chain
        if first == self.chains.starts[example + 1]:
            return 0
        self.chains.score(example, w, &chain)
        cdef double log_partition = self.found.run(&chain)
        self.add_found(first, &chain, sums, factor)
        return log_partition

    cdef void add_found(
        self, int64_t first, const Chain* chain, const Sums* sums, double factor
    ) noexcept nogil:
        cdef int64_t m
        add_rows(sums, NODES, first, chain.n_tokens, self.found.unary, factor)
        add_rows(sums, EDGES, first, chain.n_tokens, self.found.pairs, factor)
        for m in range(1, chain.order + 1):
            add_scaled(
                singles(sums, self.chains.transition_base[m]),
                factor,
                self.found.counts[m],
                power(chain.n_labels, m + 1),
            )

    cdef double infer(
        self, int64_t n_rows, const double* scores, double* marginals
    ) except? -1 nogil:
        cdef int64_t n = self.chains.n_labels, at = n_rows * n, m
        cdef Chain chain
        chain.n_tokens, chain.n_labels, chain.order = n_rows, n, self.chains.order
        chain.unary, chain.pair_stride = scores, 0
        for m in range(1, chain.order + 1):
            chain.transitions[m] = scores + at
            at += power(n, m + 1)
        if marginals == NULL:
            return self.found.log_partition(&chain)
        cdef double log_partition = self.found.run(&chain)
        memcpy(marginals, self.found.unary, n_rows * n * sizeof(double))
        for m in range(1, chain.order + 1):
            at = chain.transitions[m] - scores
            memcpy(marginals + at, self.found.counts[m], power(n, m + 1) * sizeof(double))
        return log_partition


cdef class PartialLikelihood(ChainLikelihood):
    """The probability of all the labellings that the annotation allows (Tsuboi et al. 2008).

    Token t may have the labels in the row `sets[t]` of `allowed`. `expect` takes those labellings'
    log Z and E Ψ from those of all, so no true Ψ is left to subtract. What `observe` gives only
    chooses the support and guesses the curvature: each allowed label, and the pairs of `guess`.
    """

    cdef tuple arguments
    cdef const int32_t[::1] sets
    cdef const uint8_t[:, ::1] allowed
    cdef const uint8_t[::1] is_free
    cdef ForwardBackward among_all

    def __init__(self, Chains chains not None, guess, sets, allowed):
        ChainLikelihood.__init__(self, chains, guess)
        check_range(sets, len(allowed))
        if len(sets) != len(guess) or allowed.shape[1] != chains.n_labels:
            raise ValueError("need a row of labels for each token")
        self.arguments, self.row_starts = (chains, guess, sets, allowed), None
        self.sets, self.allowed = sets, allowed.view(np.uint8)
        self.is_free = allowed.all(axis=1).view(np.uint8)
        self.among_all = ForwardBackward(chains.n_labels, chains.order)

    def fork(self):
        return PartialLikelihood(*self.arguments)

    def add_truths(self, factors, int exponent, out):
        if exponent != 1:
            Likelihood.add_truths(self, factors, exponent, out)

    cdef int observe(self, Py_ssize_t example) except -1 nogil:
        cdef int64_t first = self.chains.starts[example], row, label
        for row in range(first, self.chains.starts[example + 1]):
            if self.is_free[self.sets[row]]:
                first = row + 1
                continue
            self.chains.add_terms(first, &self.truth[first], row - first, 1, 1)
            for label in range(self.chains.n_labels):
                if self.allowed[self.sets[row], label]:
                    self.chains.add_part(NODES, row, label, 1)
        return 0

    cdef double expect(
        self, Py_ssize_t example, const double* w, const Sums* sums, double factor
    ) except? -1 nogil:
        cdef int64_t first = self.chains.starts[example], n = self.chains.n_labels, t, k
        cdef Chain chain
        if first == self.chains.starts[example + 1]:
            return 0
        self.chains.score(example, w, &chain)
        cdef double loss = self.among_all.run(&chain)
        cdef double* scores = <double*>chain.unary
        for t in range(chain.n_tokens):
            for k in range(n):
                if not self.allowed[self.sets[first + t], k]:
                    scores[t * n + k] = IMPROBABLE
        loss -= self.found.run(&chain)
        add_scaled(self.found.unary, -1, self.among_all.unary, chain.n_tokens * n)
        add_scaled(self.found.pairs, -1, self.among_all.pairs, chain.n_tokens * chain.pair_stride)
        for k in range(1, chain.order + 1):
            add_scaled(self.found.counts[k], -1, self.among_all.counts[k], power(n, k + 1))
        self.add_found(first, &chain, sums, -factor)
        return loss


def write_marginals(
    Chains chains not None,
    const double[::1] w not None,
    Py_ssize_t first,
    Py_ssize_t end,
    double[:, ::1] out not None,
):
    """Write the labels' probabilities for sequences `first` to `end`, in their places in `out`."""
    cdef ForwardBackward found = ForwardBackward(chains.n_labels, chains.order)
    cdef Py_ssize_t example
    cdef Chain chain
    if (out.shape[0], out.shape[1]) != (chains.starts[chains.n_examples], chains.n_labels):
        raise ValueError("need room for each token and label")
    for example in range(first, end):
        chains.check(example, w)
    with nogil:
        for example in range(first, end):
            if chains.starts[example] == chains.starts[example + 1]:
                continue
            chains.score(example, &w[0], &chain)
            if not isfinite(found.run(&chain)):
                with gil:
                    raise OverflowError("a score overflowed")
            memcpy(
                &out[chains.starts[example], 0],
                found.unary,
                chain.n_tokens * chain.n_labels * sizeof(double),
            )
