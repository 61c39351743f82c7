"""The partition function and the marginals of a chain (Rabiner 1989), of any order.

A state is the last `order` labels. At token t >= 1 a clique is (oldest, rest, newest): the
state before is (oldest, rest), and the state after is (rest, newest). Before token `order`
there is no oldest label to drop.

Shared transitions of moderate range allow products of probabilities, rescaled at each token.
All else is done in logarithms, at one exponential a clique.
"""

cimport cython
from libc.math cimport log
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcmp, memcpy

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.chain.decoder cimport Chain, power, transitions_at
from svmstruct_py.cython_ext.base.probabilities cimport (
    exponentiate,
    fill,
    lower_to_zero,
    scale,
    softmax,
    total_of,
)
from svmstruct_py.cython_ext.base.simd cimport add_scaled, sum_rows

# Any state leads to any other within `order` tokens. If that costs at most this much,
# a probability which is rounded up to exp(-300) can never come to matter.
cdef double MODERATE = 100


cdef inline void fold(
    double* out, int64_t size, const double* values, int64_t count
) noexcept nogil:
    """Add up the values that agree in their last labels, of which there are `size` choices."""
    cdef int64_t k
    for k in range(count // size):
        add_scaled(out, 1, values + k * size, size)


@cython.final
cdef class ForwardBackward:
    def __init__(self, int64_t n_labels, int order):
        cdef int64_t m, size
        self.n_labels, self.order, self.n_states = n_labels, order, power(n_labels, max(order, 1))
        self.table_storage, self.storage, self.step_storage = Buffer(), Buffer(), Buffer()
        total = 4 * sum([power(n_labels, m + 1) for m in range(1, order + 1)])
        cdef double* free = <double*>self.table_storage.reserve(total * sizeof(double))
        fill(free, total, float("nan"))
        for m in range(1, order + 1):
            size = power(n_labels, m + 1)
            self.counts[m], self.seen[m] = free, free + size
            self.factors[m], self.transposed[m] = free + 2 * size, free + 3 * size
            free += 4 * size

    cdef double run(self, const Chain* chain) except? -1 nogil:
        """Return log Z, which is not finite if a score is not."""
        cdef int64_t t, m, n = self.n_labels
        cdef double log_partition = 0
        self.lay_out(chain)
        if self.order == 0 or chain.n_tokens == 1:
            for t in range(chain.n_tokens):
                log_partition += softmax(self.unary + t * n, n)
        elif self.allows_products(chain):
            log_partition = self.scaled_forward(chain)
            self.scaled_backward(chain.n_tokens)
            self.scaled_counts(chain.n_tokens)
        else:
            log_partition = self.in_logarithms(chain)
        for m in range(self.order, 1, -1):
            fold(self.counts[m - 1], power(n, m), self.counts[m], power(n, m + 1))
        return log_partition

    cdef double log_partition(self, const Chain* chain) except? -1 nogil:
        """As `run`, for a caller that needs no marginals."""
        if self.order == 0 or not self.allows_products(chain):
            return self.run(chain)
        self.lay_out(chain)
        return self.scaled_forward(chain)

    cdef bint allows_products(self, const Chain* chain) noexcept nogil:
        cdef int64_t longest_jump = (chain.n_tokens + self.n_labels) * (
            self.n_states // self.n_labels
        )
        return longest_jump <= INT32_MAX and not chain.pair_stride and self.update_factors(chain)

    cdef int lay_out(self, const Chain* chain) except -1 nogil:
        cdef int64_t n = self.n_labels, length = chain.n_tokens, m
        cdef int64_t n_pairs = length * chain.pair_stride, n_cells = length * self.n_states
        cdef int64_t n_scratch = power(n, self.order + 1) + 2 * self.n_states + 2 * length
        self.unary = <double*>self.storage.reserve(
            (length * n + n_pairs + 2 * n_cells + n_scratch) * sizeof(double)
        )
        self.pairs = self.unary + length * n
        self.alphas = self.pairs + n_pairs
        self.betas, self.scratch = self.alphas + n_cells, self.alphas + 2 * n_cells
        memcpy(self.unary, chain.unary, length * n * sizeof(double))
        fill(self.pairs, n_pairs, 0)
        for m in range(1, self.order + 1):
            fill(self.counts[m], power(n, m + 1), 0)
        self.steps = <int32_t*>self.step_storage.reserve(2 * (length + n) * sizeof(int32_t))
        self.jumps = self.steps + length + n
        for m in range(length + n):
            self.steps[m], self.jumps[m] = <int32_t>m, <int32_t>(m * (self.n_states // n))
        return 0

    cdef void clique_scores(self, const Chain* chain, int64_t t, double* out) noexcept nogil:
        """Write the sum of the transitions that end at token t."""
        cdef int m, top = <int>min(t, self.order)
        cdef int64_t k, size, count = power(self.n_labels, top + 1)
        memcpy(out, transitions_at(chain, top, t), count * sizeof(double))
        for m in range(1, top):
            size = power(self.n_labels, m + 1)
            for k in range(count // size):
                add_scaled(out + k * size, 1, transitions_at(chain, m, t), size)

    cdef bint update_factors(self, const Chain* chain) noexcept nogil:
        """Return whether the factors can be used."""
        cdef int64_t m, k, size, n_oldest, n_after
        cdef bint changed = False
        for m in range(1, self.order + 1):
            size = power(self.n_labels, m + 1)
            if memcmp(self.seen[m], chain.transitions[m], size * sizeof(double)):
                memcpy(self.seen[m], chain.transitions[m], size * sizeof(double))
                changed = self.is_moderate = True
        for m in range(1, self.order + 1 if changed else 0):
            size, n_oldest = power(self.n_labels, m + 1), self.n_labels if m == self.order else 1
            n_after = size // n_oldest
            self.clique_scores(chain, m, self.factors[m])
            self.shifts[m] = lower_to_zero(self.factors[m], size)
            for k in range(size):
                self.is_moderate &= self.factors[m][k] * self.order >= -MODERATE
            exponentiate(self.factors[m], size)
            for k in range(size):
                self.transposed[m][k % n_after * n_oldest + k // n_after] = self.factors[m][k]
        return self.is_moderate

    cdef double scaled_forward(self, const Chain* chain) noexcept nogil:
        """Each token's α sums to 1. `unary` becomes its exponential, over the token's scale."""
        cdef int64_t n = self.n_labels, t, k, rest, m, n_oldest, n_rests = 1
        cdef double log_partition = 0, total
        cdef double* alpha
        cdef double* unary
        for t in range(chain.n_tokens):
            log_partition += lower_to_zero(self.unary + t * n, n)
        exponentiate(self.unary, chain.n_tokens * n)
        for t in range(chain.n_tokens):
            alpha, unary = self.alphas + t * self.n_states, self.unary + t * n
            m = min(t, self.order)
            n_oldest = n if m == self.order else 1
            n_rests = power(n, min(t, self.order - 1))
            for rest in range(n_rests):
                if t == 0:
                    fill(alpha, n, 1)
                else:
                    for k in range(n_oldest):
                        self.scratch[k] = alpha[k * n_rests + rest - self.n_states]
                    sum_rows(
                        alpha + rest * n, self.factors[m] + rest * n, n,
                        self.jumps, self.scratch, n_oldest, 0,
                    )
                for k in range(n):
                    alpha[rest * n + k] *= unary[k]
            total = total_of(alpha, n_rests * n)
            scale(alpha, n_rests * n, 1 / total)
            scale(unary, n, 1 / total)
            log_partition += log(total) + (self.shifts[m] if t else 0)
        return log_partition

    cdef void scaled_backward(self, int64_t n_tokens) noexcept nogil:
        """Write the labels' marginals. Each token's β ends up times its unary factor."""
        cdef int64_t n = self.n_labels, t, k, rest, m, n_oldest, n_rests
        cdef double* marginal = self.scratch + n
        cdef double* alpha
        cdef double* beta
        cdef double* unary
        fill(self.betas + (n_tokens - 1) * self.n_states, self.n_states, 1)
        for t in range(n_tokens - 1, -1, -1):
            alpha, beta = self.alphas + t * self.n_states, self.betas + t * self.n_states
            unary, m = self.unary + t * n, min(t, self.order)
            n_oldest = n if m == self.order else 1
            n_rests = power(n, min(t, self.order - 1))
            fill(marginal, n, 0)
            for rest in range(n_rests):
                for k in range(n):
                    marginal[k] += alpha[rest * n + k] * beta[rest * n + k]
                    beta[rest * n + k] *= unary[k]
                if t:
                    sum_rows(
                        self.scratch, self.transposed[m] + rest * n * n_oldest, n_oldest,
                        self.steps, beta + rest * n, n, 0,
                    )
                    for k in range(n_oldest):
                        beta[k * n_rests + rest - self.n_states] = self.scratch[k]
            memcpy(unary, marginal, n * sizeof(double))

    cdef void scaled_counts(self, int64_t n_tokens) noexcept nogil:
        """A clique's count is its factor times Σ α before * β after, over the tokens."""
        cdef int64_t n = self.n_labels, m, state, t, k, count, n_rests
        for m in range(1, min(self.order, n_tokens - 1) + 1):
            count = n_tokens - m if m == self.order else 1
            n_rests = power(n, min(m, self.order - 1))
            for state in range(power(n, m)):
                for t in range(count):
                    self.scratch[t] = self.alphas[(m - 1 + t) * self.n_states + state]
                sum_rows(
                    self.counts[m] + state * n,
                    self.betas + m * self.n_states + state % n_rests * n,
                    n, self.jumps, self.scratch, count, 0,
                )
            for k in range(power(n, m + 1)):
                self.counts[m][k] *= self.factors[m][k]

    cdef void extend(self, const Chain* chain, int64_t t) noexcept nogil:
        """From log α before token t, write to `scratch` each clique's share of its state after.

        Then come, by that state, the largest score and the sum of the shares.
        """
        cdef int64_t n = self.n_labels, n_before = power(n, min(t, self.order)), state, k
        cdef int64_t n_after = power(n, min(t + 1, self.order)), n_cliques = n_before * n
        cdef const double* before = self.alphas + (t - 1) * self.n_states
        cdef double* cliques = self.scratch
        cdef double* largest = cliques + n_cliques
        self.clique_scores(chain, t, cliques)
        for state in range(n_before):
            for k in range(n):
                cliques[state * n + k] += before[state]
        memcpy(largest, cliques, n_after * sizeof(double))
        for state in range(1, n_cliques // n_after):
            for k in range(n_after):
                largest[k] = max(largest[k], cliques[state * n_after + k])
        for state in range(n_cliques // n_after):
            add_scaled(cliques + state * n_after, -1, largest, n_after)
        exponentiate(cliques, n_cliques)
        fill(largest + n_after, n_after, 0)
        fold(largest + n_after, n_after, cliques, n_cliques)

    cdef double in_logarithms(self, const Chain* chain) noexcept nogil:
        """The way back hands each state's probability to its cliques, by their shares."""
        cdef int64_t n = self.n_labels, t, k, state, n_after = n, n_cliques
        cdef double* alpha = self.alphas
        cdef double* mass = self.betas
        cdef double* cliques = self.scratch
        memcpy(alpha, chain.unary, n * sizeof(double))
        cdef double log_partition = lower_to_zero(alpha, n)
        for t in range(1, chain.n_tokens):
            n_after, n_cliques = power(n, min(t + 1, self.order)), power(n, min(t, self.order) + 1)
            alpha += self.n_states
            self.extend(chain, t)
            for k in range(n_after):
                alpha[k] = cliques[n_cliques + k] + log(cliques[n_cliques + n_after + k])
            for k in range(n_after // n):
                add_scaled(alpha + k * n, 1, chain.unary + t * n, n)
            log_partition += lower_to_zero(alpha, n_after)
        memcpy(mass, alpha, n_after * sizeof(double))
        log_partition += softmax(mass, n_after)

        fill(self.unary, chain.n_tokens * n, 0)
        for t in range(chain.n_tokens - 1, 0, -1):
            n_after, n_cliques = power(n, min(t + 1, self.order)), power(n, min(t, self.order) + 1)
            fold(self.unary + t * n, n, mass, n_after)
            self.extend(chain, t)
            for k in range(n_after):
                mass[k] /= cliques[n_cliques + n_after + k]
            for state in range(n_cliques // n_after):
                for k in range(n_after):
                    cliques[state * n_after + k] *= mass[k]
            add_scaled(self.counts[min(t, self.order)], 1, cliques, n_cliques)
            if chain.pair_stride:
                fold(self.pairs + t * n * n, n * n, cliques, n_cliques)
            for state in range(n_cliques // n):
                mass[state] = total_of(cliques + state * n, n)
        memcpy(self.unary, mass, n * sizeof(double))
        return log_partition
