"""A block's constraints against w: their violations, and adding them to it."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from svmstruct_py.cython_ext.solvers.block cimport Block, ends_of, slots_of, sum_entries
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.api.parts cimport SINGLE, Atom, add_atom, dot_atom
from svmstruct_py.cython_ext.api.rows cimport Table, add_row, dot_row
from svmstruct_py.cython_ext.base.simd cimport prefetch
from svmstruct_py.cython_ext.solvers.span_qp cimport Network, Place, best_combination


# How a block finds its weights: through the tables, or through its slots.
cdef struct Access:
    const Table* tables
    bint by_slot
    bint has_values  # some table has


# Scratch for one block.
cdef struct Desk:
    double* by_atom
    double* violations
    double* gradient
    double* change
    Network network


cdef inline int lay_out(Desk* desk, const Block* block, Buffer scratch) except -1 nogil:
    cdef int64_t n = block.n_members, n_places = block.extent.end - block.extent.first + 1
    cdef size_t n_bytes = (4 * n + block.n_atoms) * sizeof(double) + n_places * sizeof(Place)
    desk.by_atom = <double*>scratch.reserve(n_bytes)
    desk.violations = desk.by_atom + block.n_atoms
    desk.gradient = desk.violations + n
    desk.change = desk.gradient + n
    desk.network.spans, desk.network.size = block.spans, n
    desk.network.extent = block.extent
    desk.network.cycle = <int32_t*>(desk.change + n)
    desk.network.places = <Place*>(desk.change + 2 * n)
    return 0


cdef inline Table slot_row(
    const Block* block, const Access* access, int32_t atom, int64_t* indptr
) noexcept nogil:
    """Return a table whose one row is an atom, with slots for features."""
    cdef int32_t first = ends_of(block)[atom - 1] if atom else 0
    cdef const double* values = NULL
    cdef const Table* table
    if access.has_values and block.atoms[atom].table != SINGLE:
        table = access.tables + block.atoms[atom].table
        if table.values != NULL:
            values = table.values + table.indptr[block.atoms[atom].row]
    indptr[0], indptr[1] = 0, ends_of(block)[atom] - first
    return Table(indptr, slots_of(block) + first, values, 1, 0, 0, 1)


cdef inline double evaluate(
    const Block* block, const Access* access, const double* w, Desk* desk
) noexcept nogil:
    """Fill in the members' violations; return the slack that they need together."""
    cdef int32_t k
    cdef double slack = 0
    cdef int64_t indptr[2]
    cdef Table row
    if access.by_slot:
        for k in range(block.n_atoms):
            row = slot_row(block, access, k, indptr)
            desk.by_atom[k] = dot_row(&row, 0, w, 1)
    else:
        for k in range(block.n_atoms):
            desk.by_atom[k] = dot_atom(access.tables, block.atoms + k, w)
    sum_entries(block, desk.by_atom, desk.violations)
    for k in range(block.n_members):
        desk.violations[k] = block.members[k].bound - desk.violations[k]
        slack = max(slack, desk.violations[k])
    return slack if block.simplex else best_combination(&desk.network, desk.violations)


cdef inline void add_change(
    const Block* block, const Access* access, Desk* desk, double* w
) noexcept nogil:
    """w += Σ change[k] * member k."""
    cdef int32_t k, entry, start = 0
    cdef int64_t indptr[2]
    cdef Table row
    memset(desk.by_atom, 0, block.n_atoms * sizeof(double))
    for k in range(block.n_members):
        if desk.change[k] != 0:
            for entry in range(start, block.members[k].end):
                desk.by_atom[block.entry_atoms[entry]] += desk.change[k] * block.coefficients[entry]
        start = block.members[k].end
    for k in range(block.n_atoms):
        if desk.by_atom[k] == 0:
            continue
        if access.by_slot:
            row = slot_row(block, access, k, indptr)
            add_row(&row, 0, desk.by_atom[k], w, 1)
        else:
            add_atom(access.tables, block.atoms + k, desk.by_atom[k], w)


cdef inline int64_t mark_atoms(
    const Block* block, const Table* tables, uint8_t* used
) noexcept nogil:
    """Flag the weights of a block's atoms, and count them."""
    cdef const Atom* atom
    cdef const Table* table
    cdef int32_t feature
    cdef int64_t count = 0
    for atom in block.atoms[:block.n_atoms]:
        if atom.table == SINGLE:
            used[atom.offset], count = True, count + 1
            continue
        table = tables + atom.table
        for feature in table.indices[table.indptr[atom.row]:table.indptr[atom.row + 1]]:
            if not used[atom.offset + feature * table.width]:  # a write would take the line
                used[atom.offset + feature * table.width] = True
        count += table.indptr[atom.row + 1] - table.indptr[atom.row]
    return count


cdef inline void prefetch_header(const Block* block) noexcept nogil:
    prefetch(block)
    prefetch(<const char*>block + 64)


cdef inline void prefetch_from(const Block* block, const void* part) noexcept nogil:
    """Ask for a block from one of its parts on."""
    cdef int64_t at, n_bytes = block.n_bytes - (<char*>part - <char*>block)
    if block.n_slots > 0:
        n_bytes += (block.n_atoms + <int64_t>block.n_slots) * sizeof(int32_t)
    for at in range(0, min(n_bytes + 63, 4096), 64):
        prefetch(<const char*>part + at)


cdef inline void prefetch_block(const Block* block, const Access* access) noexcept nogil:
    if access.by_slot and not access.has_values:
        prefetch_from(block, block.members)
    else:
        prefetch_from(block, block.atoms)


cdef inline void prefetch_weights(const Block* block, const double* w) noexcept nogil:
    cdef int32_t slot
    for slot in slots_of(block)[:min(block.n_slots, 1024)]:
        prefetch(w + slot)


cdef inline void prefetch_rows(const Block* block, const Table* tables, bint starts) noexcept nogil:
    """Ask for where the block's rows start, or, once that has arrived, for the rows."""
    cdef const Atom* atom
    cdef const int64_t* start
    for atom in block.atoms[:min(block.n_atoms, 16)]:
        if atom.table == SINGLE:
            return
        start = tables[atom.table].indptr + atom.row
        if starts:
            prefetch(start)
        else:
            prefetch(tables[atom.table].indices + start[0])
            prefetch(tables[atom.table].indices + (start[0] + start[1]) // 2)
            prefetch(tables[atom.table].indices + start[1])
