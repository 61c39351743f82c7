"""All that a learner sees of a problem: a search bound to a data set."""

from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.base import lazy_numpy as np
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.api.parts cimport SINGLE, Atom, Part, Span
from svmstruct_py.cython_ext.api.rows cimport Table


cdef class Oracle:
    """Finds each example's most violated constraint.

    An oracle owns its scratch memory, so it serves one thread; `fork` makes
    another over the same data.
    """

    shortens = False  # it overrides `shorten`

    def __cinit__(self):
        self.storage, self.piece_storage = Buffer(), Buffer()
        self.cut.parts = <Part*>self.storage.reserve(0)
        self.cut.pieces = <Piece*>self.piece_storage.reserve(0)

    def fork(self):
        """Return an oracle for another thread, or None if there can be only one."""
        return None

    def for_working_sets(self):
        """Return the oracle that fills n-slack's working sets, which read only a cut's pieces.

        It may find more of those, which overlap, if some disjoint ones make up the cut.
        """
        return self

    def whole_ends(self):
        """Return, by example, the end that a stored span (0, 1) stands for.

        That is a whole cut's span, and must overlap all the pieces that `for_working_sets` finds.
        """
        return np.ones(self.n_examples, np.int64)

    def hold(self, bint is_held):
        """With True, promise that w stays as it is until the next call."""

    def expect(self, examples):
        """Say which examples the next searches are for, in turn. It may work on them at once."""

    def most_violated(self, Py_ssize_t example, const double[::1] w not None):
        """Return (indices, values, bound, violation) of the constraint values·w >= bound."""
        self.check(example, w)
        self.search(example, &w[0])
        indices, values = self.flatten()
        return indices, values, self.cut.bound, self.cut.violation

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        """Call `open_cut`, then add the parts of Ψ(x, truth) - Ψ(x, found)."""
        with gil:
            raise NotImplementedError

    cdef void open_cut(self, double loss, double gain) noexcept nogil:
        self.cut.n_parts = self.cut.n_pieces = 0
        self.cut.bound = violation_of(self.rule, loss, 0)
        self.cut.factor = self.cut.bound if self.rule.rescale_slack else 1
        self.cut.violation = violation_of(self.rule, loss, gain)

    cdef int add_part(
        self, int32_t table, int64_t row, int64_t column, double coefficient
    ) except -1 nogil:
        """Add a row in a column of a table, or with table SINGLE the weight `column`."""
        cdef size_t needed = (self.cut.n_parts + 1) * sizeof(Part)
        if needed > self.storage.capacity:
            self.cut.parts = <Part*>self.storage.reserve(needed)
        if table != SINGLE:
            # Besides adding nothing, a table with no features shares its offsets with the next.
            if self.tables[table].indptr[row] == self.tables[table].indptr[row + 1]:
                return 0
            column += self.tables[table].base
        self.cut.parts[self.cut.n_parts] = Part(Atom(column, table, <int32_t>row), coefficient)
        self.cut.n_parts += 1
        return 0

    cdef int close_piece(self, int64_t first, int64_t end, double bound) except -1 nogil:
        """Make a piece of the parts added since the last one."""
        self.cut.pieces = <Piece*>self.piece_storage.reserve(
            (self.cut.n_pieces + 1) * sizeof(Piece)
        )
        self.cut.pieces[self.cut.n_pieces] = Piece(
            Span(<int32_t>first, <int32_t>end), self.cut.n_parts, bound
        )
        self.cut.n_pieces += 1
        return 0

    cdef int shorten(self, double least) except -1 nogil:
        """Break up the pieces longer than LONG_SPAN, if the violation stays above `least`.

        Early weights get whole sequences wrong. One such piece would tie all later
        pieces of a long sequence into a single block.
        """
        return 0

    cdef int check(self, Py_ssize_t example, const double[::1] w) except -1:
        if not 0 <= example < self.n_examples:
            raise IndexError(f"no example {example}")
        if w.shape[0] != self.size_psi:
            raise ValueError(f"expected {self.size_psi} weights, not {w.shape[0]}")
        return 0

    cdef tuple flatten(self):
        """Return the current cut's vector as ascending indices and non-zero values."""
        cdef list indices = [], values = []
        cdef Part* part
        cdef Table* table
        cdef int64_t k
        cdef double coefficient
        for part in self.cut.parts[:self.cut.n_parts]:
            coefficient = self.cut.factor * part.coefficient
            if part.atom.table == SINGLE:
                indices.append(part.atom.offset)
                values.append(coefficient)
                continue
            table = &self.tables[part.atom.table]
            for k in range(table.indptr[part.atom.row], table.indptr[part.atom.row + 1]):
                indices.append(part.atom.offset + table.indices[k] * table.width)
                values.append(coefficient * (table.values[k] if table.values != NULL else 1))
        return sum_repeats(np.array(indices, np.int64), np.array(values, np.float64))


def sum_repeats(indices, values):
    """Return a sparse vector with ascending indices and no zeros."""
    distinct, slots = np.unique(indices, return_inverse=True)
    sums = np.bincount(slots, values, len(distinct)).astype(np.float64)
    return distinct[sums != 0], sums[sums != 0]


def violation(bint rescale_slack, bint squared, double loss, double gain):
    return violation_of(Rule(rescale_slack, squared), loss, gain)
