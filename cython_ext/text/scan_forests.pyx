"""SVM-light-TK's lines:  label |BT| tree |BT| tree |ET| vector |BV| vector |EV|"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy, strlen

import numpy as np

from svmstruct_py.cython_ext.base.hashing cimport mix
from svmstruct_py.cython_ext.text.symbols cimport is_blank
from svmstruct_py.cython_ext.text.scan_error import ScanError


cdef inline const char* skip_blanks(const char* p, const char* end) noexcept:
    while p < end and is_blank(p[0]):
        p += 1
    return p


cdef inline const char* field_end(const char* p, const char* end) noexcept:
    while p < end and not is_blank(p[0]):
        p += 1
    return p


cdef inline const char* find(const char* p, const char* end, char wanted) noexcept:
    cdef const char* found = <const char*>memchr(p, wanted, end - p)
    return end if found == NULL else found


cdef inline bint starts(const char* p, const char* end, const char* prefix) noexcept:
    return <size_t>(end - p) >= strlen(prefix) and memcmp(p, prefix, strlen(prefix)) == 0


cdef const char* tree_mark(const char* p, const char* end, bint opening) noexcept:
    """Find the next |BT|, or unless `opening` also |ET|."""
    p = find(p, end, c'|')
    while p < end and not (starts(p, end, "|BT|") or (not opening and starts(p, end, "|ET|"))):
        p = find(p + 1, end, c'|')
    return p


cdef inline void put(char** out, const char* p, const char* end) noexcept:
    memcpy(out[0], p, end - p)
    out[0] += end - p


cdef inline void say(char** out, const char* text) noexcept:
    put(out, text, text + strlen(text))


cdef inline uint64_t hash_of(const char* p, const char* end) noexcept:
    cdef uint64_t code = end - p
    while p < end:
        code, p = mix(code, <unsigned char>p[0]), p + 1
    return mix(code, 0)


@cython.final
cdef class Forests:
    """Whole lines of UTF-8, scanned. Those that are neither blank nor comments are the rows.

    `heads` has each line's label and keywords, and `vectors` a line for each vector: both are
    SVM-light text. `texts` has each row's trees and vectors, spaced as in a model.
    The nodes but the leaves are listed children first. A node's key is a hash of its production,
    which under `marks_leaves` tells a leaf from a node of its name. Each of its `children` is a
    number of places before it, or 0 for a leaf.
    """

    cdef readonly bytes heads, vectors
    cdef readonly list texts
    # By row, by vector, by row, by tree, by node, and by node.
    cdef readonly object vector_starts, vector_lines, tree_starts, node_starts, keys, child_starts
    cdef readonly object children
    cdef bint marks_leaves
    cdef int64_t line, n_nodes, n_trees, n_vectors
    cdef char* head_end
    cdef char* text_end
    cdef char* vectors_end
    cdef int64_t[::1] own_lines, own_nodes, own_children
    cdef int32_t[::1] distances
    cdef uint64_t[::1] own_keys
    # A stack of the open nodes, each followed by its children so far: names, and places or -1.
    cdef uint64_t[::1] names
    cdef int64_t[::1] places, opened

    def __init__(self, bytes text not None, bint marks_leaves=False):
        cdef const char* p = text
        cdef const char* end
        cdef const char* limit = p + len(text)
        cdef int64_t n_lines = text.count(b"\n") + 1, n_open = text.count(b"(")
        cdef int64_t n_parts = text.count(b"|") // 2 + n_lines
        if n_open > INT32_MAX // 4:
            raise MemoryError
        cdef char[:, ::1] out = np.empty((3, 3 * len(text) + 32 * n_lines), np.int8)
        cdef int64_t[:, ::1] by_row = np.zeros((2, n_lines + 1), np.int64)
        self.own_lines, self.own_nodes = np.zeros((2, n_parts + 1), np.int64)
        self.own_children, self.opened = np.zeros((2, n_open + 1), np.int64)
        self.own_keys = np.empty(n_open, np.uint64)
        self.distances = np.empty(3 * n_open, np.int32)
        self.names, self.places = np.empty(3 * n_open, np.uint64), np.empty(3 * n_open, np.int64)
        self.head_end, self.vectors_end = &out[0, 0], &out[1, 0]
        self.marks_leaves, self.texts = marks_leaves, []
        self.line = self.n_nodes = self.n_trees = self.n_vectors = 0
        while p < limit:
            end = find(p, limit, c'\n')
            p = skip_blanks(p, end)
            if p < end and p[0] != c'#':
                self.text_end = &out[2, 0]
                self.read_line(p, end)
                self.texts.append((&out[2, 0])[:self.text_end - &out[2, 0]].decode().strip(" "))
                by_row[0, len(self.texts)] = self.n_trees
                by_row[1, len(self.texts)] = self.n_vectors
            say(&self.head_end, "\n")
            p, self.line = end + 1, self.line + 1
        self.heads = (&out[0, 0])[:self.head_end - &out[0, 0]]
        self.vectors = (&out[1, 0])[:self.vectors_end - &out[1, 0]]
        self.tree_starts, self.vector_starts = np.asarray(by_row)[:, :len(self.texts) + 1]
        self.vector_lines = np.asarray(self.own_lines)[:self.n_vectors]
        self.node_starts = np.asarray(self.own_nodes)[:self.n_trees + 1]
        self.keys = np.asarray(self.own_keys)[:self.n_nodes]
        self.child_starts = np.asarray(self.own_children)[:self.n_nodes + 1]
        self.children = np.asarray(self.distances)[:self.own_children[self.n_nodes]]

    cdef int fail(self, str kind, const char* p, const char* end) except -1:
        raise ScanError(kind, self.line, p[:end - p].decode("utf-8", "replace").strip())

    cdef int read_line(self, const char* p, const char* end) except -1:
        cdef const char* mark = tree_mark(p, end, True)
        p = self.read_head(p, mark)
        if mark == end:
            return self.read_vectors(p + 4 * starts(p, end, "|ET|"), end)
        while mark[1] == c'B':
            p, mark = mark + 4, tree_mark(mark + 4, end, False)
            if mark == end:
                self.fail("unended", p, end)
            say(&self.text_end, " |BT| ")
            if not (self.read_tree(p, mark, False) or self.read_tree(p, mark, True)):
                self.fail("tree", p, mark)
            self.n_trees += 1
            self.own_nodes[self.n_trees] = self.n_nodes
        say(&self.text_end, " |ET| ")
        return self.read_vectors(mark + 4, end)

    cdef const char* read_head(self, const char* p, const char* end) noexcept:
        """Copy the label and the keywords after it; return where they end."""
        cdef const char* start = p
        cdef const char* stop
        cdef bint is_label = True
        while p < end:
            stop = field_end(p, end)
            is_label = is_label and p[0] != c'|' and p[0] != c'#' and find(p, stop, c':') == stop
            if not (
                is_label or starts(p, end, "qid:") or starts(p, end, "cost:")
                or starts(p, end, "sid:")
            ):
                break
            p = skip_blanks(stop, end)
            is_label = is_label and ((stop - 1)[0] == c',' or starts(p, end, ","))
        put(&self.head_end, start, p)
        if p == start:
            say(&self.head_end, "cost:1")  # which keeps a line with no label from being blank
        return p

    cdef bint read_tree(self, const char* p, const char* end, bint is_mixed) noexcept:
        """Add one tree or none, or else say that the text is neither and change nothing.

        A leaf runs to the next ")". If the tree `is_mixed`, a subtree may follow it instead.
        """
        cdef int64_t depth = 0, size = 0, n_nodes = self.n_nodes
        cdef char* out = self.text_end
        cdef const char* stop
        p = skip_blanks(p, end)
        while p < end and (depth or (not size and p[0] == c'(')):
            if p[0] == c')':
                depth, stop = depth - 1, p + 1
                if size > self.opened[depth] + 1:
                    self.add_node(n_nodes, self.opened[depth], size)
                    n_nodes, size = n_nodes + 1, self.opened[depth] + 1
                say(&out, ")")
            else:
                if p[0] == c'(':
                    say(&out, " (" if depth and (out - 1)[0] != c')' else "(")
                    self.opened[depth], depth = size, depth + 1
                    p = stop = skip_blanks(p + 1, end)
                    while stop < end and not (is_blank(stop[0]) or stop[0] in b"()"):
                        stop += 1
                else:
                    say(&out, " ")
                    stop = find(p, end, c')')
                    if is_mixed and find(p, stop, c'(') < stop:
                        stop = find(p, stop, c'(')
                        while is_blank((stop - 1)[0]):
                            stop -= 1
                put(&out, p, stop)
                self.names[size], self.places[size], size = hash_of(p, stop), -1, size + 1
            p = skip_blanks(stop, end)
        if depth or p < end:
            return False
        self.n_nodes, self.text_end = n_nodes, out
        return True

    cdef void add_node(self, int64_t node, int64_t own, int64_t size) noexcept:
        cdef uint64_t key = mix(self.names[own], size - own)
        cdef int64_t k, at = self.own_children[node]
        for k in range(own + 1, size):
            key = mix(key, self.names[k] + (self.marks_leaves and self.places[k] < 0))
            self.distances[at] = 0 if self.places[k] < 0 else <int32_t>(node - self.places[k])
            at += 1
        self.own_keys[node], self.own_children[node + 1], self.places[own] = key, at, node

    cdef int read_vectors(self, const char* p, const char* end) except -1:
        cdef const char* mark
        cdef const char* stop
        cdef char* first
        end = find(p, end, c'#')
        if skip_blanks(p, end) == end:
            return 0
        while True:
            mark, first = find(p, end, c'|'), self.text_end
            p = skip_blanks(p, mark)
            while p < mark:
                stop = field_end(p, mark)
                if not c'0' <= p[0] <= c'9' or find(p, stop, c':') == stop:
                    self.fail("entry", p, stop)
                put(&self.text_end, p, stop)
                say(&self.text_end, " ")
                p = skip_blanks(stop, mark)
            say(&self.vectors_end, "0 ")
            put(&self.vectors_end, first, self.text_end)
            say(&self.vectors_end, "\n")
            self.own_lines[self.n_vectors] = self.line
            self.n_vectors += 1
            if mark == end or starts(mark, end, "|EV|"):
                say(&self.text_end, " |EV|")
                return 0
            if not starts(mark, end, "|BV|"):
                self.fail("mark", mark, field_end(mark, end))
            say(&self.text_end, " |BV| ")
            p = mark + 4
