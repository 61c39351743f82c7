"""A block of the n-slack dual: constraints of one example that compete for its slack.

Pieces with disjoint spans do not compete, so an example has one block for each
cluster of overlapping spans. A problem whose cuts do not come apart has one in all.
"""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libc.stdlib cimport malloc

from svmstruct_py.cython_ext.api.parts cimport Atom, Span


cdef struct Member:
    double bound
    double marked_alpha  # α when the ray was last measured
    uint64_t fingerprint
    int32_t end  # of its entries; they start where the previous member's end
    int32_t idle  # searches since its α was last positive


# One allocation, which starts with this header. The members mostly share
# atoms, so each atom is stored and scored once. Slots, if any, follow its `n_bytes`.
cdef struct Block:
    Block* next  # the example's next block, by span
    int64_t n_bytes
    int64_t mark  # scratch for the editor; -1 between its calls
    Span extent
    int32_t n_members
    int32_t n_atoms
    int32_t n_slots  # -1 if it has none
    bint lacks_slots  # some are still 0
    bint simplex  # some place is in every member's span
    Atom* atoms  # in the order of `precedes`
    Member* members
    Span* spans  # by member, ascending in `first`
    double* alpha
    double* gram  # (n_members, n_members)
    double* coefficients  # by entry
    int32_t* entry_atoms  # by entry


cdef inline void lay_out_block(Block* block, int64_t n_entries) noexcept nogil:
    cdef int64_t n_members = block.n_members
    block.atoms = <Atom*>(block + 1)
    block.members = <Member*>(block.atoms + block.n_atoms)
    block.spans = <Span*>(block.members + n_members)
    block.alpha = <double*>(block.spans + n_members)
    block.gram = block.alpha + n_members
    block.coefficients = block.gram + n_members * n_members
    block.entry_atoms = <int32_t*>(block.coefficients + n_entries)


cdef inline Block* allocate(
    int64_t n_members, int64_t n_atoms, int64_t n_entries
) except NULL nogil:
    cdef int64_t n_bytes = (
        sizeof(Block)
        + n_atoms * sizeof(Atom)
        + n_members * (sizeof(Member) + sizeof(Span) + (1 + n_members) * sizeof(double))
        + n_entries * (sizeof(double) + sizeof(int32_t))
    )
    cdef Block* block = <Block*>malloc(n_bytes) if n_entries <= INT32_MAX else NULL
    if block == NULL:
        with gil:
            raise MemoryError
    block.next, block.n_bytes, block.mark, block.n_slots = NULL, n_bytes, -1, -1
    block.n_members, block.n_atoms = <int32_t>n_members, <int32_t>n_atoms
    lay_out_block(block, n_entries)
    return block


cdef inline int32_t start_of(const Block* block, int64_t member) noexcept nogil:
    return block.members[member - 1].end if member else 0


cdef inline int32_t* ends_of(const Block* block) noexcept nogil:
    """Where each atom's slots end."""
    return <int32_t*>(<char*>block + block.n_bytes)


cdef inline int32_t* slots_of(const Block* block) noexcept nogil:
    return ends_of(block) + block.n_atoms


cdef inline void sum_entries(
    const Block* block, const double* by_atom, double* by_member
) noexcept nogil:
    """Turn a vector's products with the atoms into its products with the members."""
    cdef int32_t member, entry, start = 0
    cdef double total
    for member in range(block.n_members):
        total = 0
        for entry in range(start, block.members[member].end):
            total += block.coefficients[entry] * by_atom[block.entry_atoms[entry]]
        by_member[member] = total
        start = block.members[member].end
