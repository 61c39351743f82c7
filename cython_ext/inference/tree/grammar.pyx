"""A binarised grammar, checked once.

A span has a bottom symbol, which is a tag or comes from a binary rule, and then one chain
of unary rules, perhaps empty, up to its top symbol. Chains are a finite list, so no
weights can make a cycle pay.

Label scores have 3 * n_labels columns: a label as a bottom, as part of a binarised rule,
and higher up in a chain.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t

import numpy as np

from svmstruct_py.cython_ext.api.rows import check_range


def _flat(lists):
    starts = np.cumsum([0] + [len(each) for each in lists], dtype=np.int64)
    return starts, np.array([label for each in lists for label in sorted(each)], np.int32)


def _grouped(symbols, n_symbols):
    order = np.argsort(symbols, kind="stable").astype(np.int32)
    return np.searchsorted(symbols[order], np.arange(n_symbols + 1)), order


def _places(symbols, n_symbols, n_blocks):
    """Return where each symbol's blocks start, and those blocks with the bits of its places."""
    blocks, places = np.divmod(np.arange(len(symbols)), BLOCK)
    keys, slots = np.unique(symbols.astype(np.int64) * n_blocks + blocks, return_inverse=True)
    bits = np.zeros(len(keys), np.uint64)
    np.bitwise_or.at(bits, slots, np.uint64(1) << places.astype(np.uint64))
    starts = np.searchsorted(keys // n_blocks, np.arange(n_symbols + 1))
    return starts, np.column_stack([(keys % n_blocks).astype(np.uint64), bits])


def _last_tags(is_tag, pairs):
    """`pairs` has each parent with its last child."""
    parents, children = pairs.T
    bits = np.array([tag_bit(k) if is_tag[k] else 0 for k in range(len(is_tag))], np.uint64)
    while (bits[children] & ~bits[parents]).any():
        np.bitwise_or.at(bits, parents, bits[children])
    return bits


@cython.final
cdef class Grammar:
    def __init__(self, int64_t n_labels, classes, root, rules, chains, uppers, brackets):
        self.n_labels, self.n_symbols, self.root = n_labels, len(classes), root
        self.n_rules, self.n_chains = len(rules), len(chains)
        if (rules.shape[1], chains.shape[1]) != (3, 2):
            raise ValueError("need rules with three symbols, and chains with two ends")
        if not len(chains) == len(uppers) == len(brackets):
            raise ValueError("need the labels of each chain")
        for symbols in (rules, chains, [root]):
            check_range(symbols, self.n_symbols)
        check_range(classes + 1, 2 * n_labels + 1)
        is_real = chains[:, 0] != chains[:, 1]
        is_real |= np.array([len(each) > 0 for each in uppers], bool)
        self.n_real_chains = np.count_nonzero(is_real)
        if not is_real[:self.n_real_chains].all():
            raise ValueError("the empty chains must come last")
        if (classes[rules[:, 0]] < 0).any() or (classes[chains[is_real, 0]] < 0).any():
            raise ValueError("a tag cannot be a parent")
        self.classes, self.rules, self.chains = classes, rules, chains
        self.rule_starts, self.by_parent = _grouped(rules[:, 0], self.n_symbols)
        numbered = np.column_stack([rules, np.arange(self.n_rules, dtype=np.int32)])
        narrow, wide = numbered[classes[rules[:, 2]] < 0], numbered[classes[rules[:, 2]] >= 0]
        self.narrow_starts, order = _grouped(narrow[:, 2], self.n_symbols)
        self.narrow, self.n_blocks = narrow[order], len(wide) // BLOCK + 1
        _, firsts, lefts = np.unique(wide[:, 1], return_index=True, return_inverse=True)
        self.wide = wide = wide[np.argsort(firsts[lefts], kind="stable")]
        self.last_tags = _last_tags(classes < 0, np.concatenate([rules[:, ::2], chains]))
        self.parent_starts, self.as_parent = _places(wide[:, 0], self.n_symbols, self.n_blocks)
        self.left_starts, self.as_left = _places(wide[:, 1], self.n_symbols, self.n_blocks)
        self.right_starts, self.as_right = _places(wide[:, 2], self.n_symbols, self.n_blocks)
        self.top_starts, self.by_top = _grouped(chains[:, 0], self.n_symbols)
        self.bottom_starts, self.by_bottom = _grouped(chains[:, 1], self.n_symbols)
        self.upper_starts, self.uppers = _flat(uppers)
        self.bracket_starts, self.brackets = _flat(brackets)
        check_range(self.uppers, n_labels)
        is_bare = np.zeros(self.n_symbols, bool)
        is_bare[chains[~is_real & (np.diff(self.bracket_starts) == 0), 0]] = True
        is_bare &= (np.bincount(chains.ravel(), minlength=self.n_symbols) == 2) & (classes >= 0)
        self.is_bare = is_bare.view(np.uint8)

    cdef int64_t n_shared(self, int64_t chain, int64_t other) noexcept nogil:
        """Count the brackets that two chains have in common. `other` may be -1, for none."""
        if other < 0:
            return 0
        cdef int64_t a = self.bracket_starts[chain], b = self.bracket_starts[other], count = 0
        while a < self.bracket_starts[chain + 1] and b < self.bracket_starts[other + 1]:
            if self.brackets[a] == self.brackets[b]:
                count, a, b = count + 1, a + 1, b + 1
            elif self.brackets[a] < self.brackets[b]:
                a += 1
            else:
                b += 1
        return count


@cython.boundscheck(True)
def brackets_of(const int32_t[:, ::1] nodes not None, list chain_labels not None):
    """Return (label, start, end) for each label of each node's chain."""
    cdef Py_ssize_t k
    return [
        (label, nodes[k, 0], nodes[k, 1])
        for k in range(nodes.shape[0])
        for label in <tuple?>chain_labels[nodes[k, 4]]
    ]
