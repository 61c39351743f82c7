"""Adding constraints to one example's working set, and pruning it."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libc.stdlib cimport free, malloc, qsort
from libc.string cimport memcpy, memset

import numpy as np

from svmstruct_py.cython_ext.buffer cimport Buffer
from svmstruct_py.cython_ext.hashing cimport mix
from svmstruct_py.cython_ext.oracle cimport Cut
from svmstruct_py.cython_ext.parts cimport MAX_TABLES, SINGLE, Atom, Part, precedes
from svmstruct_py.cython_ext.rows cimport Table, add_row, dot_row

cdef Block EMPTY


cdef inline uint64_t bits(double value) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, &value, sizeof(word))
    return word


cdef uint64_t fingerprint_of(const Cut* cut) noexcept nogil:
    cdef uint64_t state = mix(mix(0, bits(cut.bound)), bits(cut.factor))
    cdef Part* part
    for part in cut.parts[:cut.n_parts]:
        state = mix(mix(mix(state, part.atom.offset), part.atom.row), bits(part.coefficient))
    return state


cdef int compare_parts(const void* a, const void* b) noexcept nogil:
    return precedes(<const Atom*>b, <const Atom*>a) - precedes(<const Atom*>a, <const Atom*>b)


cdef void normalise(Cut* cut) noexcept nogil:
    """Sort the parts, sum those of one atom, drop zeros, and multiply the factor in."""
    cdef Part* parts = cut.parts
    cdef Part part
    cdef Py_ssize_t i = 0, j, count = 0
    if cut.n_parts > 64:
        qsort(parts, cut.n_parts, sizeof(Part), compare_parts)
    else:
        for i in range(1, cut.n_parts):
            part, j = parts[i], i
            while j and precedes(&part.atom, &parts[j - 1].atom):
                parts[j] = parts[j - 1]
                j -= 1
            parts[j] = part
    i = 0
    while i < cut.n_parts:
        part = parts[i]
        i += 1
        while i < cut.n_parts and not precedes(&part.atom, &parts[i].atom):
            part.coefficient += parts[i].coefficient
            i += 1
        if part.coefficient != 0:
            part.coefficient *= cut.factor
            parts[count] = part
            count += 1
    cut.n_parts, cut.factor = count, 1


cdef Block* allocate(int64_t n_members, int64_t n_atoms, int64_t n_entries) except NULL nogil:
    cdef int64_t n_bytes = (
        sizeof(Block)
        + n_atoms * sizeof(Atom)
        + n_members * (sizeof(Member) + (1 + n_members) * sizeof(double))
        + n_entries * (sizeof(double) + sizeof(int32_t))
    )
    cdef Block* block = <Block*>malloc(n_bytes) if n_entries <= INT32_MAX else NULL
    if block == NULL:
        with gil:
            raise MemoryError
    block.n_bytes = n_bytes
    block.n_members, block.n_atoms = <int32_t>n_members, <int32_t>n_atoms
    block.atoms = <Atom*>(block + 1)
    block.members = <Member*>(block.atoms + n_atoms)
    block.alpha = <double*>(block.members + n_members)
    block.gram = block.alpha + n_members
    block.coefficients = block.gram + n_members * n_members
    block.entry_atoms = <int32_t*>(block.coefficients + n_entries)
    return block


cdef inline int32_t start_of(const Block* block, int32_t member) noexcept nogil:
    return block.members[member - 1].end if member else 0


@cython.final
cdef class BlockEditor:
    """One thread's scratch for rewriting blocks."""

    def __cinit__(self):
        self.kept, self.renumbered, self.positions = Buffer(), Buffer(), Buffer()
        self.merged, self.products = Buffer(), Buffer()

    cdef int bind(self, const Table* tables) except -1:
        self.tables = tables
        self.column = np.zeros(max([tables[k].n_features for k in range(<int>MAX_TABLES)]))
        return 0

    cdef int update(self, Block** slot, Cut* cut, int max_idle) except -1 nogil:
        """Add `cut` if it is violated and new; drop members idle for over `max_idle` calls."""
        cdef Block* old = slot[0] if slot[0] != NULL else &EMPTY
        cdef Block* block = NULL
        cdef bint adding = cut.violation > 0
        cdef uint64_t fingerprint = fingerprint_of(cut) if adding else 0
        cdef int32_t* kept = <int32_t*>self.kept.reserve(old.n_members * sizeof(int32_t))
        cdef int32_t k, n_kept = 0
        cdef Member* member
        for k in range(old.n_members):
            member = old.members + k
            member.idle = 0 if old.alpha[k] > 0 else member.idle + 1
            if adding and member.fingerprint == fingerprint:
                adding, member.idle = False, 0
            if member.idle <= max_idle:
                kept[n_kept] = k
                n_kept += 1
        if not adding and n_kept == old.n_members:
            return 0

        if adding:
            normalise(cut)
        if adding or n_kept:
            block = self.rebuild(old, n_kept, cut.parts, cut.n_parts if adding else 0, adding)
        free(slot[0])
        slot[0] = block
        if adding:
            block.members[n_kept].bound = cut.bound
            block.members[n_kept].fingerprint = fingerprint
            self.fill_gram_row(block)
        return 0

    cdef Block* rebuild(
        self, const Block* old, int32_t n_kept, const Part* parts, Py_ssize_t n_parts, bint adding
    ) except NULL nogil:
        """Copy the members listed in `kept`; if `adding`, end with one made of `parts`."""
        cdef const int32_t* kept = <int32_t*>self.kept.data
        cdef int32_t* renumbered = <int32_t*>self.renumbered.reserve(old.n_atoms * sizeof(int32_t))
        cdef int32_t* positions = <int32_t*>self.positions.reserve(n_parts * sizeof(int32_t))
        cdef Atom* merged = <Atom*>self.merged.reserve((old.n_atoms + n_parts) * sizeof(Atom))
        cdef int64_t n_entries = n_parts, n_members = n_kept + adding, p = 0, k, j
        cdef int32_t atom, entry, n_atoms = 0, end = 0

        memset(renumbered, 0, old.n_atoms * sizeof(int32_t))
        for k in range(n_kept):
            for entry in range(start_of(old, kept[k]), old.members[kept[k]].end):
                renumbered[old.entry_atoms[entry]] = True
                n_entries += 1
        for atom in range(old.n_atoms + 1):
            if atom < old.n_atoms and not renumbered[atom]:
                continue
            while p < n_parts and (
                atom == old.n_atoms or precedes(&parts[p].atom, old.atoms + atom)
            ):
                merged[n_atoms] = parts[p].atom
                positions[p] = n_atoms
                n_atoms += 1
                p += 1
            if atom < old.n_atoms:
                if p < n_parts and not precedes(old.atoms + atom, &parts[p].atom):
                    positions[p] = n_atoms
                    p += 1
                merged[n_atoms] = old.atoms[atom]
                renumbered[atom] = n_atoms
                n_atoms += 1

        cdef Block* block = allocate(n_members, n_atoms, n_entries)
        memcpy(block.atoms, merged, n_atoms * sizeof(Atom))
        for k in range(n_kept):
            for entry in range(start_of(old, kept[k]), old.members[kept[k]].end):
                block.entry_atoms[end] = renumbered[old.entry_atoms[entry]]
                block.coefficients[end] = old.coefficients[entry]
                end += 1
            block.members[k] = old.members[kept[k]]
            block.members[k].end = end
            block.alpha[k] = old.alpha[kept[k]]
            for j in range(n_kept):
                block.gram[k * n_members + j] = old.gram[<int64_t>kept[k] * old.n_members + kept[j]]
        if adding:
            for p in range(n_parts):
                block.entry_atoms[end + p] = positions[p]
                block.coefficients[end + p] = parts[p].coefficient
            block.members[n_kept] = Member(0, 0, 0, <int32_t>n_entries, 0)
            block.alpha[n_kept] = 0
        return block

    cdef int fill_gram_row(self, Block* block) except -1 nogil:
        """Multiply the last member with all members, in time linear in the block's size.

        Only atoms at one offset meet. For each offset, the member's rows are summed
        into `column`, and the block's rows there are multiplied with that sum.
        """
        cdef int64_t n = block.n_members, last = n - 1, k
        cdef int32_t entry = start_of(block, <int32_t>last), end = block.members[last].end
        cdef int32_t first, atom = 0
        cdef double* products = <double*>self.products.reserve(block.n_atoms * sizeof(double))
        cdef double* column = &self.column[0]
        cdef const Atom* atoms = block.atoms
        cdef const Atom* own
        cdef const Table* table
        cdef int64_t offset
        memset(products, 0, block.n_atoms * sizeof(double))
        while entry < end:
            own = atoms + block.entry_atoms[entry]
            if own.table == SINGLE:
                products[block.entry_atoms[entry]] = block.coefficients[entry]
                entry += 1
                continue
            table, offset, first = self.tables + own.table, own.offset, entry
            while entry < end and atoms[block.entry_atoms[entry]].offset == offset:
                own = atoms + block.entry_atoms[entry]
                add_row(table, own.row, block.coefficients[entry], column, 1)
                entry += 1
            while atom < block.n_atoms and atoms[atom].offset <= offset:
                if atoms[atom].offset == offset:
                    products[atom] = dot_row(table, atoms[atom].row, column, 1)
                atom += 1
            for first in range(first, entry):
                own = atoms + block.entry_atoms[first]
                for k in range(table.indptr[own.row], table.indptr[own.row + 1]):
                    column[table.indices[k]] = 0
        sum_entries(block, products, block.gram + last * n)
        for k in range(last):
            block.gram[k * n + last] = block.gram[last * n + k]
        return 0
