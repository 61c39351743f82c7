"""Making blocks, from a new piece or from members of other blocks."""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

import numpy as np

from svmstruct_py.cython_ext.solvers.block cimport Block, Member, allocate, start_of, sum_entries
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.kernels.points cimport LISTED, Points
from svmstruct_py.cython_ext.api.parts cimport MAX_TABLES, SINGLE, Atom, Part, Span, precedes
from svmstruct_py.cython_ext.api.rows cimport Table, add_row, clear_row, dot_row


cdef void sort_parts(Part* parts, Py_ssize_t count, Part* spare) noexcept nogil:
    """A merge sort, which gains from the runs that blocks' atoms form. `spare` holds count / 2."""
    cdef Part part
    cdef Py_ssize_t half = count // 2, i, j
    if count <= 12:
        for i in range(1, count):
            part = parts[i]
            j = i
            while j and precedes(&part.atom, &parts[j - 1].atom):
                parts[j] = parts[j - 1]
                j -= 1
            parts[j] = part
        return
    sort_parts(parts, half, spare)
    sort_parts(parts + half, count - half, spare)
    if not precedes(&parts[half].atom, &parts[half - 1].atom):
        return
    cdef const Part* left = <Part*>memcpy(spare, parts, half * sizeof(Part))
    cdef const Part* right = parts + half
    cdef const Part* end = parts + count
    cdef bint is_right
    while left < spare + half and right < end:
        is_right = (right.atom.offset < left.atom.offset) | (
            (right.atom.offset == left.atom.offset) & (right.atom.row < left.atom.row)
        )
        parts[0] = (right if is_right else left)[0]
        parts, left, right = parts + 1, left + (1 - is_right), right + is_right
    memcpy(parts, left, (spare + half - left) * sizeof(Part))


@cython.final
cdef class BlockBuilder:
    """One thread's scratch."""

    def __cinit__(self):
        self.renumbered, self.used, self.products = Buffer(), Buffer(), Buffer()

    cdef int bind(self, const Table* tables, Points points) except -1:
        """`points`, if given, are the rows of the first table, under a kernel."""
        self.tables, self.points = tables, points
        sizes = [tables[k].n_features for k in range(<int>MAX_TABLES)]
        self.column = np.zeros(max(sizes + [0 if points is None else points.table.n_features]))
        return 0

    cdef Block* from_parts(
        self, Part* parts, Py_ssize_t count, double factor, Span span
    ) except NULL nogil:
        """Make a block of one member, whose Gram entry is still to be filled. Spoils `parts`."""
        cdef Py_ssize_t i = 0, size = 0
        sort_parts(parts, count, <Part*>self.products.reserve(count // 2 * sizeof(Part)))
        while i < count:
            parts[size] = parts[i]
            i += 1
            while i < count and not precedes(&parts[size].atom, &parts[i].atom):
                parts[size].coefficient += parts[i].coefficient
                i += 1
            size += parts[size].coefficient != 0

        cdef Block* block = allocate(1, size, size)
        for i in range(size):
            block.atoms[i] = parts[i].atom
            block.coefficients[i], block.entry_atoms[i] = factor * parts[i].coefficient, <int32_t>i
        block.members[0] = Member(0, 0, 0, <int32_t>size, 0)
        block.extent = block.spans[0] = span
        block.simplex, block.alpha[0], block.gram[0] = True, 0, -1
        return block

    cdef Block* from_members(self, const Reference* members, int64_t count) except NULL nogil:
        """Copy members, given in the order of their spans, into one block."""
        cdef Block* source
        cdef Block* largest = NULL
        cdef int64_t k, j, n_places = 0, n_used = 0, n_atoms = 0, n_entries = 0, place
        cdef int32_t entry, member, end = 0

        # Each source's atoms get places in `renumbered`, from its mark on.
        for k in range(count):
            source = members[k].block
            if source.mark < 0:
                source.mark = n_places
                n_places += source.n_atoms
                if largest == NULL or source.n_members > largest.n_members:
                    largest = source if source.gram[0] >= 0 else largest
        cdef int32_t* renumbered = <int32_t*>self.renumbered.reserve(n_places * sizeof(int32_t))
        cdef Part* used = <Part*>self.used.reserve(n_places * sizeof(Part))
        memset(renumbered, 0, n_places * sizeof(int32_t))
        for k in range(count):
            source, member = members[k].block, members[k].member
            for entry in range(start_of(source, member), source.members[member].end):
                n_entries += 1
                renumbered[source.mark + source.entry_atoms[entry]] = True
        # In this order a source's atoms are one run. Their places are carried through the sort.
        place = 0
        for k in range(count):
            source = members[k].block
            for j in range(source.n_atoms if source.mark == place else 0):
                used[n_used] = Part(source.atoms[j], place)
                n_used, place = n_used + renumbered[place], place + 1
        sort_parts(used, n_used, <Part*>self.products.reserve(n_used // 2 * sizeof(Part)))
        for k in range(n_used):
            if n_atoms == 0 or precedes(&used[n_atoms - 1].atom, &used[k].atom):
                used[n_atoms].atom = used[k].atom
                n_atoms += 1
            renumbered[<int64_t>used[k].coefficient] = <int32_t>(n_atoms - 1)

        cdef Block* block = allocate(count, n_atoms, n_entries)
        for k in range(n_atoms):
            block.atoms[k] = used[k].atom
        for k in range(count):
            source, member = members[k].block, members[k].member
            for entry in range(start_of(source, member), source.members[member].end):
                block.entry_atoms[end] = renumbered[source.mark + source.entry_atoms[entry]]
                block.coefficients[end] = source.coefficients[entry]
                end += 1
            block.members[k] = source.members[member]
            block.members[k].end = end
            block.spans[k] = source.spans[member]
            block.alpha[k] = source.alpha[member]

        block.extent, block.simplex = block.spans[0], True
        for k in range(count):
            source = members[k].block
            source.mark = -1
            block.extent.end = max(block.extent.end, block.spans[k].end)
            block.simplex &= block.spans[k].end > block.spans[count - 1].first
            if source != largest:
                self.fill_gram_row(block, k)
                continue
            for j in range(count):
                if members[j].block == largest:
                    place = <int64_t>members[k].member * largest.n_members + members[j].member
                    block.gram[k * count + j] = largest.gram[place]
        return block

    cdef Block* blend(self, const Reference* members, int64_t count, bint fresh) except NULL nogil:
        """Make one member out of several, given in the order of their spans.

        They are weighted by α / m, where m is the most α at any place: that is a mixture of
        constraints, and with α = m it leaves w and the dual as they were. Fresh pieces have
        no α and count alike, so disjoint ones are just added up.
        """
        cdef Span span, extent = members[0].block.spans[members[0].member]
        cdef Block* source
        cdef int64_t k, n_parts = 0
        cdef int32_t member, entry
        cdef double load = 0, most = 0, bound = 0, weight
        cdef Part* parts = <Part*>self.used.reserve(0)
        for k in range(count):
            extent.end = max(extent.end, members[k].block.spans[members[k].member].end)
        cdef size_t n_bytes = (extent.end - extent.first + 1) * sizeof(double)
        cdef double* steps = <double*>memset(self.products.reserve(n_bytes), 0, n_bytes)
        for k in range(count):
            source, member = members[k].block, members[k].member
            span, weight = source.spans[member], 1 if fresh else source.alpha[member]
            steps[span.first - extent.first] += weight
            steps[span.end - extent.first] -= weight
        for k in range(extent.end - extent.first):
            load += steps[k]
            most = max(most, load)

        for k in range(count):
            source, member = members[k].block, members[k].member
            weight = (1 if fresh else source.alpha[member]) / most if most else 0
            bound += weight * source.members[member].bound
            for entry in range(start_of(source, member), source.members[member].end):
                parts = <Part*>self.used.reserve((n_parts + 1) * sizeof(Part))
                parts[n_parts].atom = source.atoms[source.entry_atoms[entry]]
                parts[n_parts].coefficient = weight * source.coefficients[entry]
                n_parts += 1
        cdef Block* block = self.from_parts(parts, n_parts, 1, extent)
        block.members[0].bound, block.alpha[0] = bound, 0 if fresh else most
        return block

    cdef void add_kernel_products(
        self, const Block* block, int32_t entry, int32_t atom, double* products
    ) noexcept nogil:
        """Add one entry's products with the atoms at its offset, of which `atom` is the first."""
        cdef const Atom* own = block.atoms + block.entry_atoms[entry]
        cdef const Table* table = &self.points.table
        cdef const double* norms = &self.points.squared_norms[0]
        cdef int32_t row
        cdef double value
        add_row(table, own.row, 1, &self.column[0], 1)
        while atom < block.n_atoms and block.atoms[atom].offset == own.offset:
            row = block.atoms[atom].row
            if self.points.kind == LISTED:
                value = self.column[row]
            else:
                value = dot_row(table, row, &self.column[0], 1)
                self.points.apply(&value, 1, norms[own.row], norms + row)
            products[atom] += block.coefficients[entry] * value
            atom += 1
        clear_row(table, own.row, &self.column[0])

    cdef int fill_gram_row(self, Block* block, int64_t member) except -1 nogil:
        """Multiply one member with all members, in time linear in the block's size.

        Only atoms at one offset meet. For each offset, the member's rows are summed
        into `column`, and the block's rows there are multiplied with that sum.
        A kernel allows no such sum, and takes each pair of rows at an offset.
        """
        cdef int64_t n = block.n_members, k
        cdef int32_t entry = start_of(block, member), end = block.members[member].end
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
            if own.table == 0 and self.points is not None:
                while atoms[atom].offset < own.offset:
                    atom += 1
                self.add_kernel_products(block, entry, atom, products)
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
                clear_row(table, atoms[block.entry_atoms[first]].row, column)
        sum_entries(block, products, block.gram + member * n)
        for k in range(n):
            block.gram[k * n + member] = block.gram[member * n + k]
        return 0
