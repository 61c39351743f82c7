"""Adding a cut's pieces to an example's blocks, and pruning them."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from svmstruct_py.cython_ext.solvers.block cimport Block, Member, ends_of, slots_of
from svmstruct_py.cython_ext.solvers.block_builder cimport BlockBuilder, Reference
from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.base.hashing cimport mix
from svmstruct_py.cython_ext.api.oracle cimport Cut, Piece
from svmstruct_py.cython_ext.api.parts cimport Part, Span, precedes


cdef enum:
    MAX_IDLE = 1  # a member goes once more searches in a row than this have found its α at 0
    KNOWN = 0  # in place of a fingerprint: the blocks already hold the piece
    REUSED = -2  # a block's mark
    MAX_CLUSTER = 512  # a Gram matrix is quadratic in the members, so more are condensed


cdef inline uint64_t bits(double value) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, &value, sizeof(word))
    return word


cdef inline Py_ssize_t parts_start(const Cut* cut, Py_ssize_t piece) noexcept nogil:
    return cut.pieces[piece - 1].parts_end if piece else 0


cdef uint64_t fingerprint_of(const Cut* cut, Py_ssize_t piece) noexcept nogil:
    cdef uint64_t state = mix(mix(0, bits(cut.pieces[piece].bound)), bits(cut.factor))
    cdef Part* part
    for part in cut.parts[parts_start(cut, piece):cut.pieces[piece].parts_end]:
        state = mix(mix(mix(state, part.atom.offset), part.atom.row), bits(part.coefficient))
    return state | 1


cdef inline Span span_of(const Reference* reference) noexcept nogil:
    return reference.block.spans[reference.member]


cdef void inherit_slots(Block* block, const Block* source) noexcept nogil:
    cdef int32_t own = 0, k, first
    for k in range(source.n_atoms):
        while own < block.n_atoms and precedes(block.atoms + own, source.atoms + k):
            own += 1
        if own < block.n_atoms and not precedes(source.atoms + k, block.atoms + own):
            first = ends_of(block)[own - 1] if own else 0
            memcpy(
                slots_of(block) + first,
                slots_of(source) + (ends_of(source)[k - 1] if k else 0),
                (ends_of(block)[own] - first) * sizeof(int32_t),
            )


@cython.final
cdef class BlockEditor:
    """One thread's scratch."""

    def __cinit__(self):
        self.builder = BlockBuilder()
        self.fingerprints, self.members = Buffer(), Buffer()
        self.sources, self.results, self.sorting = Buffer(), Buffer(), Buffer()

    cdef int update(self, Block** head, Cut* cut) except -1 nogil:
        """Add the pieces that are new, and drop the members that have been idle."""
        cdef uint64_t* fingerprints = <uint64_t*>self.fingerprints.reserve(
            cut.n_pieces * sizeof(uint64_t)
        )
        cdef Block* block = head[0]
        cdef Member* member
        cdef Py_ssize_t p, first = 0
        cdef int64_t n_new = cut.n_pieces, n_kept = 0, n_dropped = 0, n_sources = 0
        cdef int32_t k
        for p in range(cut.n_pieces):
            fingerprints[p] = fingerprint_of(cut, p)
        while block != NULL:
            while first < cut.n_pieces and cut.pieces[first].span.first < block.extent.first:
                first += 1
            for k in range(block.n_members):
                member, p = block.members + k, first
                member.idle = 0 if block.alpha[k] > 0 else member.idle + 1
                while p < cut.n_pieces and cut.pieces[p].span.first <= block.spans[k].first:
                    if fingerprints[p] == member.fingerprint != KNOWN:
                        fingerprints[p], member.idle = KNOWN, 0
                        n_new -= 1
                    p += 1
                n_dropped += member.idle > MAX_IDLE
            n_kept += block.n_members
            n_sources += 1
            block = block.next
        if n_new == 0 and n_dropped == 0:
            return 0

        # Merge the surviving members and the new pieces by span, from the back.
        cdef int64_t count = 0, total = n_kept - n_dropped + n_new, at = total
        cdef Reference* members = <Reference*>self.members.reserve(total * sizeof(Reference))
        cdef Block** sources = <Block**>self.sources.reserve((n_sources + n_new) * sizeof(Block*))
        cdef Piece* piece
        block, n_sources = head[0], 0
        while block != NULL:
            for k in range(block.n_members):
                if block.members[k].idle <= MAX_IDLE:
                    members[count] = Reference(block, k)
                    count += 1
            sources[n_sources] = block
            block, n_sources = block.next, n_sources + 1
        for p in range(cut.n_pieces - 1, -1, -1):
            if fingerprints[p] == KNOWN:
                continue
            piece, first = cut.pieces + p, parts_start(cut, p)
            while count and span_of(members + count - 1).first > piece.span.first:
                count, at = count - 1, at - 1
                members[at] = members[count]
            block = self.builder.from_parts(
                cut.parts + first, piece.parts_end - first, cut.factor, piece.span
            )
            block.members[0].bound, block.members[0].fingerprint = piece.bound, fingerprints[p]
            sources[n_sources] = block
            at, n_sources = at - 1, n_sources + 1
            members[at] = Reference(block, 0)
        return self.regroup(head, total, n_sources)

    cdef int regroup(self, Block** head, int64_t n_members, int64_t n_sources) except -1 nogil:
        """Make a block of each cluster of `members`, and free the sources left over."""
        cdef const Reference* members = <Reference*>self.members.data
        cdef Block** results = <Block**>self.results.reserve(n_members * sizeof(Block*))
        cdef Block* block
        cdef int64_t first = 0, last, n_results = 0, k
        cdef int32_t reach
        cdef bint one_source
        while first < n_members:
            block, reach, one_source = members[first].block, span_of(members + first).end, True
            last = first + 1
            while last < n_members and span_of(members + last).first < reach:
                reach = max(reach, span_of(members + last).end)
                one_source &= members[last].block == block
                last += 1
            if one_source and last - first == block.n_members:
                block.mark = REUSED
                if block.gram[0] < 0:
                    self.builder.fill_gram_row(block, 0)
            elif last - first > MAX_CLUSTER and reach - span_of(members + first).first > 1:
                block = self.condense(members + first, last - first)
            else:
                block = self.builder.from_members(members + first, last - first)
                if self.slots is not None:
                    self.find_slots(&block, members + first, last - first)
            results[n_results] = block
            first, n_results = last, n_results + 1

        for k in range(n_sources):
            block = (<Block**>self.sources.data)[k]
            if block.mark != REUSED:
                free(block)
        for k in range(n_results):
            if self.slots is not None and results[k].n_slots < 0:
                self.find_slots(results + k, NULL, 0)
            head[0] = results[k]
            results[k].mark = -1
            head = &results[k].next
        head[0] = NULL
        return 0

    cdef int find_slots(
        self, Block** link, const Reference* members, int64_t count
    ) except -1 nogil:
        """The blocks that `members` came from know most of them. The new block may move."""
        cdef const Block* source = NULL
        cdef int64_t k
        if self.slots.make_room(link) > self.slots.most:
            return 0
        for k in range(count):
            if members[k].block != source and members[k].block.n_slots >= 0:
                source = members[k].block
                inherit_slots(link[0], source)
        self.slots.look_up(link[0])
        return 0

    cdef Block* condense(self, const Reference* members, int64_t count) except NULL nogil:
        """Make a small block of a huge cluster, as when a long piece bridges many short ones.

        The fresh pieces are blended into one member, and so are the old ones if they are many.
        """
        cdef Reference* old = <Reference*>self.sorting.reserve(2 * count * sizeof(Reference))
        cdef Reference* fresh = old + count
        cdef Block* old_blend = NULL
        cdef Block* fresh_blend = NULL
        cdef int64_t k, n_old = 0, n_fresh = 0
        for k in range(count):
            if members[k].block.gram[0] < 0:
                fresh[n_fresh] = members[k]
                n_fresh += 1
            else:
                old[n_old] = members[k]
                n_old += 1
        if n_old > MAX_CLUSTER // 2:
            old_blend = self.builder.blend(old, n_old, False)
            old[0], n_old = Reference(old_blend, 0), 1
        if n_fresh:
            fresh_blend = self.builder.blend(fresh, n_fresh, True)
            k = n_old
            while k and span_of(old + k - 1).first > fresh_blend.extent.first:
                old[k] = old[k - 1]
                k -= 1
            old[k] = Reference(fresh_blend, 0)
        cdef Block* block = self.builder.from_members(old, n_old + (n_fresh > 0))
        free(old_blend)
        free(fresh_blend)
        return block
