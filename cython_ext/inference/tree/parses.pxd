from libc.stdint cimport int32_t, int64_t

from svmstruct_py.cython_ext.base.buffer cimport Buffer
from svmstruct_py.cython_ext.inference.tree.cky cimport Cky
from svmstruct_py.cython_ext.inference.tree.grammar cimport Grammar, Node
from svmstruct_py.cython_ext.api.oracle cimport Oracle
from svmstruct_py.cython_ext.inference.tree.sentence_scores cimport SentenceScores


cdef enum:
    LABELS = 0
    RULES = 1


cdef class Parses(Oracle):
    cdef tuple arguments
    cdef Grammar grammar
    cdef const int64_t[::1] starts, span_starts, candidate_starts, lexical_rules
    cdef const int32_t[::1] tags
    cdef int64_t n_words, rule_base, lexical_base
    cdef Cky cky
    cdef SentenceScores scores
    cdef Buffer score_storage, row_storage, table_storage, node_storage
    cdef const double[::1] zeros

    cdef inline int64_t n_nodes(self, int64_t example) noexcept nogil:
        return 2 * (self.starts[example + 1] - self.starts[example]) - 1

    cdef inline int64_t first_row(self, int64_t example, int64_t role) noexcept nogil:
        """In the rules' table, and for the words' roles also in the labels'."""
        return role * self.n_words + (self.starts[example] if role < 3 else 0)

    cdef check_nodes(self, nodes, int64_t first, int64_t end)
    cdef int score(self, int64_t example, const double* w) except -1 nogil
    cdef int find_rule_rows(self, int64_t example, const double* w) except -1 nogil
    cdef int tabulate(self, int64_t example, const double* w) except -1 nogil
    cdef int add_node(
        self, int64_t example, Node node, bint with_rule, bint with_chain, double sign
    ) except -1 nogil
    cdef int add_row(self, int32_t table, int64_t row, int64_t column, double sign) except -1 nogil
    cdef int add_placed(
        self, int64_t example, Node node, int64_t column, double sign
    ) except -1 nogil
    cdef int add_label(
        self, int64_t example, Node node, int64_t column, double sign
    ) except -1 nogil
