"""The linear-chain CRF (Lafferty et al. 2001). Chains of one token are logistic regression."""

from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

import numpy as np

from svmstruct_py.cython_ext.inference.chain.oracle cimport EDGES, NODES, Chains
from svmstruct_py.cython_ext.inference.chain.decoder cimport Chain, power
from svmstruct_py.cython_ext.inference.chain.forward_backward cimport ForwardBackward
from svmstruct_py.cython_ext.api.likelihood cimport Likelihood, Sums, add_rows, singles
from svmstruct_py.cython_ext.base.simd cimport add_scaled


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
        cdef int64_t first = self.chains.starts[example], m
        cdef Chain chain
        if first == self.chains.starts[example + 1]:
            return 0
        self.chains.score(example, w, &chain)
        cdef double log_partition = self.found.run(&chain)
        add_rows(sums, NODES, first, chain.n_tokens, self.found.unary, factor)
        add_rows(sums, EDGES, first, chain.n_tokens, self.found.pairs, factor)
        for m in range(1, chain.order + 1):
            add_scaled(
                singles(sums, self.chains.transition_base[m]),
                factor,
                self.found.counts[m],
                power(chain.n_labels, m + 1),
            )
        return log_partition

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
