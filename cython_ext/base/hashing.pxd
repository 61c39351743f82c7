from libc.stdint cimport uint64_t


cdef inline uint64_t mix(uint64_t state, uint64_t word) noexcept nogil:
    """Fold `word` into a hash whose low bits are fit to index a table."""
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 32)
