"""The LP relaxation over the local polytope, by alternating directions (Martins et al. 2015).

Each node has marginals p and each pair marginals q, which must agree. With multipliers λ on that,

    Σ over nodes  max(θ - the λ of its arcs)  +  Σ over pairs  max(θ + the λ of its two arcs)

bounds the optimum, whatever λ is. A sweep moves each q, and then each p, to its best under λ and a
quadratic penalty on their difference, which λ then takes up. A q has few cells, and is improved by
pairwise steps. Only what is next to a change is due for an update.

Coordinate descent on λ alone is far cheaper, but may stop short of the optimum, and gives no
marginals. It catches up with new scores before the sweeps, and smooths the bound after them.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.graph.descent cimport (
    follow_messages, level_pairs, pass_messages
)
from svmstruct_py.cython_ext.inference.graph.field cimport (
    CORE, FRACTIONAL, Cell, Field, best_of, climb, core_score, shares_of, unary_of
)
from svmstruct_py.cython_ext.base.simd cimport best_source, max_plus


cdef enum:
    SAMPLED_PAIRS = 64
    FIRST_TURNS = 20  # of message passing, in a prediction
    LEVELLINGS = 4  # before the sweeps, and again after them
    SWEEPS_A_CHECK = 4
    CHECKS_A_BRANCH = 25
    DEEPEST = 200

# A smaller change in a marginal is none, and a smaller share of a score is rounding.
cdef double SETTLED = 1e-11, ROUNDING = 1e-12
# The penalty, over the typical strength of a pair: at first, and at least.
cdef double STIFFNESS = 3, LEAST_STIFFNESS = 0.03
# It falls by this factor in a search whose p still moves so far for each unit that q is off it.
cdef double STEERING = 1.25, BALANCE = 2.5
# `tighten` may leave this share of the gap that it finds.
cdef double GAP_LEFT = 0.2


cdef double typical_strength(const Field* field) noexcept nogil:
    """Return the mean size of what some pairs' scores have beyond a score for each end."""
    cdef int32_t n = field.n_labels, count = 0, a, b
    cdef int64_t k = field.first_arcs[0], end = field.first_arcs[field.n_nodes]
    cdef int64_t step = (end - k) // SAMPLED_PAIRS + 1
    cdef const double* table
    cdef double* means = field.scratch  # of the rows, and then of the columns
    cdef double total = 0, mean, largest
    while k < end:
        table, mean, largest = field.tables[field.arcs[k] >> 1], 0, 0
        memset(means, 0, 2 * n * sizeof(double))
        for a in range(n):
            for b in range(n):
                means[a] += table[a * n + b]
                means[n + b] += table[a * n + b]
            mean += means[a] / n
        for a in range(n):
            for b in range(n):
                largest = max(largest, fabs(n * table[a * n + b] - means[a] - means[n + b] + mean))
        total, count, k = total + largest / n, count + 1, k + step
    return total / max(count, 1)


cdef inline double gradient(
    const double* table, const double* own, int32_t n, const Cell* cell
) noexcept nogil:
    return table[cell.first * n + cell.second] + own[cell.first] + own[n + cell.second]


cdef inline void shift(
    Cell* source, Cell* target, double mass, double* own, int32_t n, double penalty
) noexcept nogil:
    """Move mass between two cells, and the pair's multipliers with it."""
    source.mass -= mass
    target.mass += mass
    own[source.first] += penalty * mass
    own[target.first] -= penalty * mass
    own[n + source.second] += penalty * mass
    own[n + target.second] -= penalty * mass


cdef inline void project(double* values, int32_t n) noexcept nogil:
    """Move values whose largest is 0 to the nearest point of the simplex (Michelot 1986)."""
    cdef double level = -1, total
    cdef int32_t k, count, last = n + 1
    while True:
        total, count = -1, 0
        for k in range(n):
            if values[k] > level:
                total, count = total + values[k], count + 1
        if count >= last:
            break
        level, last = total / count, count
    for k in range(n):
        values[k] = max(values[k] - level, 0)


@cython.final
cdef class Relaxation:
    """One thread's scratch. It works on a field's core, into which the leaves are folded."""

    def __cinit__(self):
        self.storage, self.own_state = Buffer(), Buffer()

    cdef double tighten(
        self, Field* field, double* state, int32_t n_sweeps, double* score
    ) except? -1 nogil:
        """Go on from the `state` under earlier scores. Return a bound on the LP's optimum.

        The field is left at a point of the polytope, whose `score` is written.
        """
        cdef int32_t done
        self.start(field, state)
        cdef double bound = self.catch_up(n_sweeps)
        self.travel = self.disagreement = 0
        score[0] = core_score(field)
        cdef double enough = GAP_LEFT * (bound - max(score[0], self.best_score)) + self.tolerance
        for done in range(n_sweeps):
            if done % SWEEPS_A_CHECK == 0 and bound - max(score[0], self.best_score) <= enough:
                break
            bound = min(bound, self.sweep())
            if (done + 1) % SWEEPS_A_CHECK == 0 or done + 1 == n_sweeps:
                score[0] = core_score(field)
        if self.travel > BALANCE * self.disagreement:
            self.stiffness[0] = max(self.stiffness[0] / STEERING, LEAST_STIFFNESS)
        else:
            self.stiffness[0] = min(self.stiffness[0] * STEERING, STIFFNESS)
        if bound - score[0] > self.tolerance:
            self.round_off()
            bound = min(bound, level_pairs(field, self.multipliers, self.rests, LEVELLINGS))
        if self.best_score >= score[0]:
            memcpy(field.labels, self.best_labels, field.n_nodes * sizeof(int32_t))
            score[0] = self.best_score
        return bound if bound - score[0] > self.tolerance else score[0]

    cdef int label(self, Field* field, int64_t work) except -1 nogil:
        """Find the best labels by branch and bound, or good ones once `work` updates are made."""
        cdef size_t n_bytes = field.n_pairs * state_words(field.n_labels) * sizeof(double)
        self.start(field, <double*>memset(self.own_state.reserve(n_bytes), 0, n_bytes))
        self.work_left = work
        # With two labels, the minimum cut has barred some, and descent takes no infinite score.
        cdef double bound = self.catch_up(FIRST_TURNS * (field.n_labels > 2))
        if bound > self.best_score + self.tolerance:
            self.branch(0)
        memcpy(field.labels, self.best_labels, field.n_nodes * sizeof(int32_t))
        return 0

    cdef int start(self, Field* field, double* state) except -1 nogil:
        cdef int64_t n = field.n_labels, n_nodes = field.n_nodes, n_pairs = field.n_pairs
        cdef int32_t node
        cdef double size = 0, strength = typical_strength(field)
        self.node_bounds = <double*>self.storage.reserve(
            (n_nodes + n_pairs) * (sizeof(double) + 1)
            + (DEEPEST + n_nodes) * n * sizeof(double)
            + 2 * n_nodes * sizeof(int32_t)
        )
        self.pair_bounds = self.node_bounds + n_nodes
        self.saved = self.pair_bounds + n_pairs
        self.rests = self.saved + DEEPEST * n
        self.rounded = <int32_t*>(self.rests + n_nodes * n)
        self.best_labels = self.rounded + n_nodes
        self.node_is_due = <uint8_t*>(self.best_labels + n_nodes)
        self.pair_is_due = self.node_is_due + n_nodes
        memset(self.node_bounds, 0, (n_nodes + n_pairs) * sizeof(double))
        memset(self.node_is_due, False, n_nodes)
        memset(field.shares, 0, n_nodes * n * sizeof(double))
        self.field, self.multipliers, self.best_score = field, state, -INFINITY
        field.supports = <Cell*>(state + 2 * n * n_pairs)
        field.support_sizes = <int32_t*>(field.supports + 2 * n * n_pairs)
        for node in range(field.n_nodes):
            size += fabs(unary_of(field, node)[best_of(unary_of(field, node), field.n_labels)])
        self.tolerance = ROUNDING * (size + n_pairs * strength)
        self.stiffness = state + n_pairs * state_words(n) - 1  # the sizes leave room for it
        self.stiffness[0] = self.stiffness[0] or STIFFNESS
        self.penalty = max(self.stiffness[0] * strength, 1e-6 * size / n_nodes) or 1
        return 0

    cdef double catch_up(self, int32_t n_turns) noexcept nogil:
        """Descend, keep the labels that this suggests, and return the bound.

        Marginals that are new start at those labels. Older ones are left, though they score less:
        the sweeps need their fractions.
        """
        cdef Field* field = self.field
        cdef int32_t pair, node
        cdef double bound = pass_messages(field, self.multipliers, n_turns) if n_turns else INFINITY
        follow_messages(field, self.multipliers)
        self.round_off()
        if n_turns and bound > self.best_score + self.tolerance:
            bound = min(bound, level_pairs(field, self.multipliers, self.rests, LEVELLINGS))
        for pair in range(field.n_pairs):
            self.pair_is_due[pair] = field.leaf_sides[pair] == CORE
            if self.pair_is_due[pair] and not field.support_sizes[pair]:
                field.support_sizes[pair] = 1
                field.supports[<int64_t>2 * field.n_labels * pair] = Cell(
                    self.best_labels[field.ends[2 * pair]],
                    self.best_labels[field.ends[2 * pair + 1]],
                    1,
                )
        for node in range(field.n_nodes):
            if not field.is_peeled[node]:
                self.update_node(node)
        return bound

    cdef void branch(self, int32_t depth) noexcept nogil:
        """Solve with the labels that are left. Then split on one: it alone, and all but it."""
        cdef Field* field = self.field
        cdef int32_t n = field.n_labels, node, label, split = -1, n_checks = 0
        cdef double bound = INFINITY, least = INFINITY, share
        while split < 0:
            for _ in range(<int>SWEEPS_A_CHECK):
                bound = min(bound, self.sweep())
            self.round_off()
            n_checks += 1
            if bound <= self.best_score + 1000 * self.tolerance or self.work_left <= 0:
                return
            # Once a point of the polytope beats the best labels by enough, no bound will do.
            if depth == DEEPEST or (
                n_checks < CHECKS_A_BRANCH and 2 * core_score(field) < bound + self.best_score
            ):
                continue
            for node in range(field.n_nodes):
                if not field.is_peeled[node] and field.labels[node] == FRACTIONAL:
                    share = shares_of(field, node)[best_of(shares_of(field, node), n)]
                    if share < least:
                        split, least = node, share

        label = best_of(shares_of(field, split), n)
        cdef double* unary = unary_of(field, split)
        cdef double* saved = self.saved + depth * n
        cdef int32_t other, is_barred
        memcpy(saved, unary, n * sizeof(double))
        for is_barred in range(2):
            for other in range(n):
                unary[other] = -INFINITY if (other == label) == is_barred else saved[other]
            self.update_node(split)
            if bound > self.best_score + 1000 * self.tolerance and self.work_left > 0:
                self.branch(depth + 1)
        memcpy(unary, saved, n * sizeof(double))
        self.update_node(split)

    cdef void round_off(self) noexcept nogil:
        """Keep the labels that local moves make of the marginals, if they are the best so far."""
        cdef Field copy = self.field[0]
        cdef size_t n_bytes = copy.n_nodes * sizeof(int32_t)
        copy.labels = <int32_t*>memcpy(self.rounded, copy.labels, n_bytes)
        climb(&copy)
        cdef double score = core_score(&copy)
        self.work_left -= copy.n_pairs
        if score > self.best_score:
            self.best_score = score
            memcpy(self.best_labels, self.rounded, n_bytes)

    cdef double sweep(self) noexcept nogil:
        """Return the bound."""
        cdef int32_t pair, node
        cdef double bound = 0
        self.travel = self.disagreement = 0
        for pair in range(self.field.n_pairs):
            if self.pair_is_due[pair]:
                self.update_pair(pair)
                self.work_left -= 1
            bound += self.pair_bounds[pair]
        for node in range(self.field.n_nodes):
            if self.node_is_due[node]:
                self.update_node(node)
            bound += self.node_bounds[node]
        return bound

    cdef void update_pair(self, int32_t pair) noexcept nogil:
        """The multipliers become  λ - penalty (q - p),  with which θ is the gradient by q."""
        cdef Field* field = self.field
        cdef int32_t n = field.n_labels, size = field.support_sizes[pair], k, top, bottom, has_grown
        cdef const double* table = field.tables[pair]
        cdef const int32_t* ends = field.ends + 2 * pair
        cdef double* own = self.multipliers + <int64_t>pair * 2 * n
        cdef double* before = field.scratch + n
        cdef Cell* cells = field.supports + <int64_t>pair * 2 * n
        cdef Cell best
        cdef double penalty = self.penalty, slope, high, low, mass, moved = 0
        memcpy(before, own, 2 * n * sizeof(double))
        for k in range(n):
            own[k] += penalty * shares_of(field, ends[0])[k]
            own[n + k] += penalty * shares_of(field, ends[1])[k]
        for k in range(size):
            own[cells[k].first] -= penalty * cells[k].mass
            own[n + cells[k].second] -= penalty * cells[k].mass

        for has_grown in range(2):
            for _ in range(size - 1):
                top, bottom, high, low = 0, 0, -INFINITY, INFINITY
                for k in range(size):
                    slope = gradient(table, own, n, cells + k)
                    if slope > high:
                        top, high = k, slope
                    if slope < low:
                        bottom, low = k, slope
                if high - low <= SETTLED * penalty:
                    break
                k = (cells[top].first != cells[bottom].first) + (
                    cells[top].second != cells[bottom].second
                )
                mass = min((high - low) / (2 * k * penalty), cells[bottom].mass)
                shift(cells + bottom, cells + top, mass, own, n, penalty)
                moved += mass
                if not cells[bottom].mass:
                    size -= 1
                    cells[bottom] = cells[size]

            max_plus(field.scratch, own, table, n, 1)
            for k in range(n):
                field.scratch[k] += own[n + k]
            best.second, best.mass = best_of(field.scratch, n), 0
            self.pair_bounds[pair], high = field.scratch[best.second], -INFINITY
            for k in range(size):
                high = max(high, gradient(table, own, n, cells + k))
            if self.pair_bounds[pair] - high <= SETTLED * penalty or has_grown:
                break
            best.first = <int32_t>best_source(own, table + best.second, n, 1)
            for k in range(size):
                if cells[k].first == best.first and cells[k].second == best.second:
                    break
            else:
                if size == 2 * n:  # an optimum needs fewer cells, so the lightest makes way
                    bottom = 0
                    for k in range(size):
                        bottom = k if cells[k].mass < cells[bottom].mass else bottom
                    shift(cells + bottom, &best, cells[bottom].mass, own, n, penalty)
                    size -= 1
                    cells[bottom] = cells[size]
                cells[size] = best
                size += 1

        field.support_sizes[pair] = size
        mass = 0
        for k in range(2 * n):
            mass += fabs(own[k] - before[k])
        self.disagreement += mass / penalty
        self.pair_is_due[pair] = moved + mass / penalty > SETTLED
        if moved or mass:
            self.node_is_due[ends[0]] = self.node_is_due[ends[1]] = True

    cdef void update_node(self, int32_t node) noexcept nogil:
        """p becomes the mean of its pairs' q, plus a step up  θ - Σ λ,  projected."""
        cdef Field* field = self.field
        cdef int32_t n = field.n_labels, arc, label, best, n_used = 0
        cdef int64_t k, first = field.first_arcs[node], end = field.first_arcs[node + 1]
        cdef double* scores = field.scratch
        cdef double* fresh = scores + n
        cdef double* shares = shares_of(field, node)
        cdef const double* own
        cdef const Cell* cells
        cdef const Cell* cell
        cdef double moved = 0, top, step = 1 / self.penalty, part = 1.0 / max(end - first, 1)
        for label in range(n):
            scores[label], fresh[label] = unary_of(field, node)[label], 0
        for k in range(first, end):
            arc = field.arcs[k]
            own = self.multipliers + <int64_t>arc * n
            cells = field.supports + <int64_t>(arc >> 1) * 2 * n
            for label in range(n):
                scores[label] -= own[label]
            for cell in cells[:field.support_sizes[arc >> 1]]:
                fresh[cell.second if arc & 1 else cell.first] += cell.mass
        best = best_of(scores, n)
        self.node_bounds[node], self.node_is_due[node] = scores[best], False
        if first == end:
            field.labels[node] = best
            return

        for label in range(n):
            fresh[label] = (fresh[label] + step * (scores[label] - scores[best])) * part
        best = best_of(fresh, n)
        top = fresh[best]
        for label in range(n):
            fresh[label] -= top
            n_used += fresh[label] > SETTLED - 1
        field.labels[node] = best if n_used == 1 else FRACTIONAL
        if n_used == 1:
            for label in range(n):
                fresh[label] = label == best
        else:
            project(fresh, n)
        for label in range(n):
            moved, shares[label] = moved + fabs(fresh[label] - shares[label]), fresh[label]
        self.travel += moved * (end - first)
        if moved > SETTLED:
            for k in range(first, end):
                self.pair_is_due[field.arcs[k] >> 1] = True
