"""From a few inputs as Python has them to their labels, in one call."""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.api.rows cimport FeatureRows
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.plain cimport plain_codes, plain_indices
from svmstruct_py.cython_ext.inference.chain.decoder cimport Chain, power, score_path
from svmstruct_py.cython_ext.inference.chain.forward_backward cimport ForwardBackward
from svmstruct_py.cython_ext.inference.chain.oracle cimport EDGES, NODES, Chains
from svmstruct_py.cython_ext.text.token_rows cimport TokenRows

cdef enum:
    # A lattice of more numbers is left to a caller that can see how much memory there is.
    LARGEST_LATTICE = 1 << 22
    # Getting the GIL back may take milliseconds, so it is kept through less work than this.
    BRIEF_WORK = 1 << 20


cdef FeatureRows no_rows(TokenRows rows):
    if rows is None:
        return None
    offsets = plain_indices(1)
    offsets[0] = 0
    return FeatureRows(offsets, plain_codes(0), None, rows.n_features)


@cython.final
cdef class ChainServer(Chains):
    """Serves one call at a time, after `use`. Unless `are_sequences`, an input is one token.

    A method returns None for inputs that are too long, or that are not typical although they
    have `judged_from` tokens or more. It passes on the errors of the rows.
    """

    cdef TokenRows nodes, edges
    cdef list labels
    cdef bint are_sequences
    cdef int64_t most_inputs, n_states
    cdef int64_t[::1] bounds
    cdef const double[::1] w, penalty
    cdef ForwardBackward sums
    cdef Buffer path

    def __init__(
        self,
        TokenRows nodes not None,
        TokenRows edges,
        list labels not None,
        int order,
        beam,
        bint are_sequences,
        int64_t most_inputs,
    ):
        self.bounds = bounds = plain_indices(most_inputs + 1)
        self.bounds[0] = 0
        Chains.__init__(self, no_rows(nodes), no_rows(edges), bounds[:1], len(labels), order, beam)
        self.nodes, self.edges, self.labels, self.starts = nodes, edges, labels, bounds
        self.are_sequences, self.most_inputs, self.path = are_sequences, most_inputs, Buffer()
        self.n_states = power(self.n_labels, max(order, 1))

    def use(self, const double[::1] w not None, const double[::1] penalty):
        """Take the weights and a flat `penalty`, as `Chains.predict` would."""
        if w.shape[0] != (self.size_psi if self.sparse is None else len(self.sparse.tail)):
            raise ValueError("the weights do not fit the features")
        if penalty is not None and penalty.shape[0] != power(self.n_labels + 1, 2):
            raise ValueError("the penalties do not fit the labels")
        self.w, self.penalty = w, penalty

    def best(self, inputs, int64_t judged_from):
        """Return each input's best labels."""
        if not self.take(inputs, judged_from):
            return None
        cdef int32_t* path = <int32_t*>self.path.reserve(self.nodes.n_rows * sizeof(int32_t))
        cdef const double* penalty = NULL
        if self.penalty is not None:
            penalty = &self.penalty[0]
        cdef int64_t t
        if self.nodes.n_rows * self.n_states * (self.n_labels if self.order else 1) < BRIEF_WORK:
            self.decode_all(penalty, path)
        else:
            with nogil:
                self.decode_all(penalty, path)
        return self.by_input([self.labels[path[t]] for t in range(self.nodes.n_rows)])

    def marginals(self, inputs, int64_t judged_from):
        """Return {label: probability} for each token of each input."""
        cdef list found = []
        cdef int64_t example, t, k, n = self.n_labels
        cdef Chain chain
        if not self.take(inputs, judged_from):
            return None
        for example in range(self.n_examples):
            if self.bounds[example] < self.bounds[example + 1]:
                self.sum_over(example, &chain)
                for t in range(chain.n_tokens):
                    found.append({self.labels[k]: self.sums.unary[t * n + k] for k in range(n)})
        return self.by_input(found)

    def scores(self, inputs, int64_t judged_from):
        """Return each token's score for the first label."""
        cdef list found = []
        cdef int64_t example, t
        cdef Chain chain
        if not self.take(inputs, judged_from):
            return None
        for example in range(self.n_examples):
            self.score(example, &self.w[0], &chain)
            for t in range(chain.n_tokens):
                found.append(chain.unary[t * self.n_labels])
        return self.by_input(found)

    def log_probability(self, tokens, labels):
        """Return that of one sequence's labels."""
        cdef Chain chain
        cdef int64_t t
        codes = [self.labels.index(label) for label in labels]
        self.encode((tokens,))
        if len(codes) != self.nodes.n_rows:
            raise ValueError("need one label a token")
        cdef int32_t* path = <int32_t*>self.path.reserve(len(codes) * sizeof(int32_t))
        for t in range(len(codes)):
            path[t] = codes[t]
        if not codes:
            return 0.0
        cdef double log_partition = self.sum_over(0, &chain)
        return score_path(&chain, path) - log_partition

    cdef bint take(self, inputs, int64_t judged_from) except -1:
        cdef int64_t n_tokens = 0, per_token = self.n_states + self.has_edges * self.n_labels ** 2
        if len(inputs) > self.most_inputs:
            return False
        for each in inputs:
            n_tokens += len(each) if self.are_sequences else 1
        if n_tokens > LARGEST_LATTICE // (per_token + 64):
            return False
        self.encode(tuple(inputs))
        return n_tokens < judged_from or self.nodes.is_typical()

    cdef int encode(self, tuple inputs) except -1:
        """Tuples cannot change while they are read."""
        if self.w is None or len(inputs) > self.most_inputs:
            raise ValueError("need weights, and fewer inputs")
        self.n_examples = 0
        self.nodes.start()
        if self.has_edges:
            self.edges.start()
        for each in inputs:
            if self.are_sequences and not isinstance(each, (list, tuple)):
                if not (hasattr(each, "dtype") and hasattr(each, "tolist")):
                    raise TypeError(each)
                each = each.tolist()
            tokens = tuple(each) if self.are_sequences else (each,)
            self.nodes.add_sequence(tokens)
            if self.has_edges:
                self.edges.add_sequence(tokens)
            self.n_examples += 1
            self.bounds[self.n_examples] = self.nodes.n_rows
        self.nodes.show_in(&self.tables[NODES])
        if self.has_edges:
            self.edges.show_in(&self.tables[EDGES])
        return 0

    cdef int decode_all(self, const double* penalty, int32_t* path) except -1 nogil:
        cdef int64_t example
        cdef Chain chain
        for example in range(self.n_examples):
            if self.bounds[example] < self.bounds[example + 1]:
                self.score(example, &self.w[0], &chain)
                self.decode(&chain, penalty, path + self.bounds[example])
        return 0

    cdef double sum_over(self, int64_t example, Chain* chain) except? -1:
        """Return log Z, and leave the marginals in `sums`."""
        if self.sums is None:
            self.sums = ForwardBackward(self.n_labels, self.order)
        self.score(example, &self.w[0], chain)
        cdef double log_partition = self.sums.run(chain)
        if not isfinite(log_partition):
            raise OverflowError("a score overflowed")
        return log_partition

    cdef list by_input(self, list by_token):
        cdef int64_t k
        if not self.are_sequences:
            return by_token
        return [by_token[self.bounds[k]:self.bounds[k + 1]] for k in range(self.n_examples)]
