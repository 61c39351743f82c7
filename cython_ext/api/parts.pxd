"""Joint feature vectors, written as the parts of an output.

A vector is a sum of coefficient * atom. An atom is either one weight, or a
whole input row placed in one column of a table: "token 7 as a noun". Atoms with
different offsets touch different weights, so they are orthogonal.
"""

from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.api.rows cimport Table, add_row, dot_row


cdef enum:
    SINGLE = -1  # the `table` of an atom that is one weight
    MAX_TABLES = 2


cdef struct Atom:
    int64_t offset  # the weight, or table.base + column
    int32_t table
    int32_t row


cdef struct Part:
    Atom atom
    double coefficient


# Places `first` to `end - 1` of an output, such as tokens.
cdef struct Span:
    int32_t first
    int32_t end


cdef inline bint precedes(const Atom* a, const Atom* b) noexcept nogil:
    return a.offset < b.offset or (a.offset == b.offset and a.row < b.row)


cdef inline double dot_atom(const Table* tables, const Atom* atom, const double* w) noexcept nogil:
    if atom.table == SINGLE:
        return w[atom.offset]
    return dot_row(tables + atom.table, atom.row, w + atom.offset, tables[atom.table].width)


cdef inline void add_atom(
    const Table* tables, const Atom* atom, double factor, double* w
) noexcept nogil:
    if atom.table == SINGLE:
        w[atom.offset] += factor
    else:
        add_row(tables + atom.table, atom.row, factor, w + atom.offset, tables[atom.table].width)
