"""A plug-in's hooks as an oracle, with no Python of ours between two calls.

A vector is held as bytes, which are its `Entry`s in any order; an index may repeat. A cut is a
vector whose first entry holds its loss. So equal ones are found by comparing bytes.
"""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.number cimport PyNumber_AsSsize_t
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

import numpy as np

from svmstruct_py.cython_ext.api.oracle cimport Oracle, Rule, violation_of
from svmstruct_py.cython_ext.api.parts cimport SINGLE
from svmstruct_py.cython_ext.base.buffer cimport Buffer

BATCH_SIZE = 512

cdef object ndarray = np.ndarray, integer = np.integer
cdef tuple NUMBERS = (float, int, np.floating, np.integer, np.bool_)
cdef object ENTRY = np.dtype([("index", np.int64), ("value", np.float64)])

cdef enum:
    # For each example. The one that was longest ago the most violated gives way.
    MOST_KNOWN = 8


cdef struct Entry:
    int64_t index
    double value


cdef struct Ready:
    const Entry* entries
    Py_ssize_t count
    double gain


cdef bytes NO_CUT = bytes(sizeof(Entry))


cdef inline const Entry* entries_of(bytes vector) noexcept:
    return <const Entry*>PyBytes_AS_STRING(vector)


cdef inline Py_ssize_t length_of(bytes vector) except -1:
    return len(vector) // sizeof(Entry)


cdef double product(bytes vector, Py_ssize_t first, const double* w) except? -1:
    cdef const Entry* entries = entries_of(vector)
    cdef Py_ssize_t k
    cdef double total = 0
    for k in range(first, length_of(vector)):
        total += entries[k].value * w[entries[k].index]
    return total


def unpacked(bytes vector not None):
    """Return the indices and the values."""
    entries = np.frombuffer(vector, ENTRY)
    return entries["index"].copy(), entries["value"].copy()


cdef inline char kind_of(const Py_buffer* view) noexcept:
    """Return d or f for floats, q or i for integers of 8 or 4 bytes, and else 0."""
    if view.format[0] == 0 or view.format[1] != 0:
        return 0
    if view.format[0] in b"ilq":
        return b"q" if view.itemsize == 8 else b"i"
    return view.format[0] if view.format[0] in b"df" else 0


cdef inline int64_t index_at(const char* at, char kind) noexcept:
    cdef int64_t wide
    cdef int32_t narrow
    if kind == b"q":
        memcpy(&wide, at, 8)
        return wide
    memcpy(&narrow, at, 4)
    return narrow


cdef inline double value_at(const char* at, char kind) noexcept:
    cdef double wide
    cdef float narrow
    if kind == b"d":
        memcpy(&wide, at, 8)
        return wide
    if kind == b"f":
        memcpy(&narrow, at, 4)
        return narrow
    return <double>index_at(at, kind)


@cython.final
cdef class Packer:
    """Reads the usual forms of a vector. For any other, or a faulty one, it gives None."""

    cdef readonly int64_t size
    cdef Buffer storage
    cdef Entry* entries
    cdef Py_ssize_t count
    cdef bint is_sound

    def __init__(self, int64_t size):
        if size < 1:
            raise ValueError("size_psi must be positive")
        self.size, self.storage = size, Buffer()

    cpdef bytes pack(self, vector):
        """Take a dict, a dense array, or indices and values in two arrays or two lists."""
        try:
            if isinstance(vector, dict):
                self.start(len(vector))
                for index, value in (<dict>vector).items():
                    self.add(PyNumber_AsSsize_t(index, OverflowError), value)
                return self.finish()
            indices, values = vector if type(vector) is tuple else (None, vector)
            if type(indices) is type(values) is list:
                self.start(len(<list>values))
                for index, value in zip(indices, values, strict=True):
                    self.add(PyNumber_AsSsize_t(index, OverflowError), value)
                return self.finish()
            return self.read(indices, values, None)
        except (TypeError, ValueError, OverflowError):
            return None

    def pack_rows(self, indices, values):
        """Return a list for the rows of a dense matrix, or with `indices` those of two."""
        cdef list rows = []
        try:
            return None if self.read(indices, values, rows) is None else rows
        except ValueError:
            return None

    cdef bytes read(self, indices, values, list rows):
        """Read one row, or else all into `rows`. Return the last."""
        cdef Py_buffer places, numbers
        if type(values) is not ndarray or not (indices is None or type(indices) is ndarray):
            return None
        PyObject_GetBuffer(values, &numbers, PyBUF_RECORDS_RO)
        try:
            if indices is None:
                return self.read_views(NULL, &numbers, rows)
            PyObject_GetBuffer(indices, &places, PyBUF_RECORDS_RO)
            try:
                return self.read_views(&places, &numbers, rows)
            finally:
                PyBuffer_Release(&places)
        finally:
            PyBuffer_Release(&numbers)

    cdef bytes read_views(self, const Py_buffer* places, const Py_buffer* numbers, list rows):
        cdef Py_ssize_t last = rows is not None, row, k
        cdef char kind = kind_of(numbers), index_kind = kind_of(places) if places else 0
        cdef const char* at
        cdef const char* index
        cdef bytes vector = None
        cdef double value
        if not kind or numbers.ndim != last + 1:
            return None
        if places == NULL:
            if numbers.shape[last] != self.size:
                return None
        elif index_kind not in b"qi" or places.ndim != numbers.ndim:
            return None
        elif places.shape[0] != numbers.shape[0] or places.shape[last] != numbers.shape[last]:
            return None
        for row in range(numbers.shape[0] if last else 1):
            self.start(numbers.shape[last])
            at = <const char*>numbers.buf + row * numbers.strides[0]
            for k in range(numbers.shape[last]):
                value = value_at(at + k * numbers.strides[last], kind)
                if places != NULL:
                    index = <const char*>places.buf + row * places.strides[0]
                    self.add(index_at(index + k * places.strides[last], index_kind), value)
                elif value != 0:
                    self.add(k, value)
            vector = self.finish()
            if vector is None:
                break
            if last:
                rows.append(vector)
        return vector

    cdef int start(self, Py_ssize_t most) except -1:
        self.entries = <Entry*>self.storage.reserve(most * sizeof(Entry))
        self.count, self.is_sound = 0, True
        return 0

    cdef inline void add(self, int64_t index, double value) noexcept:
        # A conversion may have run a plug-in's code, which may have lengthened its vector.
        self.is_sound &= (self.count + 1) * sizeof(Entry) <= self.storage.capacity
        self.is_sound &= 0 <= index < self.size and isfinite(value)
        if self.is_sound and value != 0:
            self.entries[self.count] = Entry(index, value)
            self.count += 1

    cdef bytes finish(self):
        if not self.is_sound:
            return None
        return PyBytes_FromStringAndSize(<char*>self.entries, self.count * sizeof(Entry))


@cython.final
cdef class Answers:
    """Asks a hook for the examples' outputs, and then `loss` and `psi` about those.

    `hook` gets x, y if it `takes_truth`, w, and any `more`. With `batch`, that is asked in its
    place, for the losses and the vectors. `hooks` names every fault.
    """

    cdef object hooks, name, hook, loss_of, psi_of, batch
    cdef list inputs, outputs, losses, vectors
    cdef tuple more
    cdef bint takes_truth, is_latent
    cdef Packer packer

    def __init__(
        self, hooks, name, list inputs not None, list outputs not None, bint takes_truth,
        tuple more not None, bint has_loss, batch,
    ):
        if len(inputs) != len(outputs):
            raise ValueError("need one output an input")
        self.hooks, self.name, self.more, self.is_latent = hooks, name, more, hooks.is_latent
        self.hook, self.psi_of = getattr(hooks.problem, name), hooks.problem.psi
        self.inputs, self.outputs, self.takes_truth = inputs, outputs, takes_truth
        self.loss_of = hooks.problem.loss if has_loss else None
        self.packer, self.batch = Packer(hooks.problem.size_psi), batch

    cdef int ask(self, const int64_t* examples, Py_ssize_t count, weights) except -1:
        """Set the `losses` and the `vectors`. The truth may have None for its vector."""
        cdef int64_t example
        if self.batch is None:
            self.losses, self.vectors = [], []
            for example in examples[:count]:
                self.ask_one(self.inputs[example], self.outputs[example], weights)
        else:
            chosen = np.array(<int64_t[:count]><int64_t*>examples)
            self.losses, self.vectors = self.batch(chosen, weights)
        if not len(self.losses) == len(self.vectors) == count:
            raise ValueError("need one answer an example")
        return 0

    cdef int ask_one(self, x, y, weights) except -1:
        name, loss = self.name, 0.0
        try:
            if self.more:
                found = self.hook(x, y, weights, *self.more)
            else:
                found = self.hook(x, y, weights) if self.takes_truth else self.hook(x, weights)
            if found is None:
                self.hooks.require_output(name, found)
            if not self.is_latent and is_plainly_same(found, y):
                self.losses.append(loss)
                self.vectors.append(None)
                return 0
            if self.loss_of is not None:
                name = "loss"
                loss = self.loss_of(y, found)
            name = "psi"
            given = self.psi_of(x, found)
        except Exception as error:
            self.hooks.blame(name, error)
            raise
        if not (isinstance(loss, NUMBERS) and 0 <= <double>loss < INFINITY):
            loss = self.hooks.checked_loss(loss)
        cdef bytes vector = self.packer.pack(given)
        if vector is None:
            vector = self.packer.pack(self.hooks.vector("psi", given))
        self.losses.append(loss)
        self.vectors.append(vector)
        return 0


cdef inline bint is_plainly_same(found, y) except -1:
    if found is y:
        return True
    is_whole = type(found) is int or isinstance(found, integer)
    return is_whole and (type(y) is int or isinstance(y, integer)) and found == y


cdef class HookOracle(Oracle):
    """Takes the most violated of what `search` answers, and of the example's `known` cuts.

    `truths` are the true Ψ. Every vector must come from a `Packer` of this size. Without `known`,
    the answers have no loss, any that differs from the truth counts as violated, and w may change
    with each example. Otherwise the examples that are expected are searched a batch at a time.
    """

    cdef Answers answers, predictions
    cdef readonly list truths, known
    cdef public bint consults_predictions  # in every search
    cdef object missed, weights
    cdef double[::1] sums
    cdef Buffer scratch, ready
    cdef const double* w  # of `weights`
    # Of the expected examples, those from `first` to `end` have their `cuts`, which are `ready`.
    cdef const int64_t[::1] expected
    cdef Py_ssize_t first, next, end, n_expected
    cdef list cuts

    def __init__(
        self, Answers search not None, Answers predictions, list truths not None, list known, rule,
        missed,
    ):
        """`missed(example, w, violation, cut)` is told of a known cut that beats the answer."""
        self.n_examples, self.size_psi = len(search.inputs), search.packer.size
        if len(truths) != self.n_examples or (known is not None and len(known) != len(truths)):
            raise ValueError("need one truth and one list of cuts an example")
        self.answers, self.predictions, self.missed = search, predictions, missed
        self.truths, self.known = truths, known
        self.rule = Rule(rule.rescale_slack, rule.squared)
        self.sums, self.scratch, self.ready = np.zeros(self.size_psi), Buffer(), Buffer()

    def expect(self, const int64_t[::1] examples not None):
        cdef Py_ssize_t k
        for k in range(examples.shape[0]):
            if not 0 <= examples[k] < self.n_examples:
                raise IndexError(f"no example {examples[k]}")
        self.expected, self.n_expected = examples, 0 if self.known is None else examples.shape[0]
        self.first = self.next = self.end = 0

    def find(self, int64_t example, const double[::1] w not None):
        """Return the cut that `search` takes."""
        self.check(example, w)
        self.next = self.end = self.n_expected = 0
        self.prepare(&example, 1, &w[0])
        return self.cuts[0]

    def beaten(self, const double[::1] w not None, const double[::1] slacks not None):
        """Return (example, violation, cut) for the predictions that need more than `slacks`."""
        cdef const int64_t[::1] examples = np.arange(self.n_examples, dtype=np.int64)
        cdef Py_ssize_t first, count, k
        cdef list found = []
        self.check(0, w)
        if self.predictions is None or self.known is None or slacks.shape[0] < self.n_examples:
            raise ValueError("need predictions, and a slack for each")
        self.next = self.end = self.n_expected = 0
        for first in range(0, self.n_examples, BATCH_SIZE):
            count = min(self.n_examples - first, BATCH_SIZE)
            self.predictions.ask(&examples[first], count, self.view(&w[0]))
            for k in range(count):
                cut = self.cut_of(self.predictions, k, first + k)
                if self.violation(cut) > slacks[first + k]:
                    self.remember(first + k, cut)
                    found.append((first + k, self.violation(cut), cut))
        return found

    cdef int search(self, Py_ssize_t example, const double* w) except -1 nogil:
        cdef int64_t alone = example
        cdef const Ready* ready
        cdef Py_ssize_t k
        if self.next == self.n_expected or self.expected[self.next] != example:
            self.first = self.next = self.end = self.n_expected = 0
            with gil:
                self.prepare(&alone, 1, w)
            ready = <Ready*>self.ready.data
        else:
            if self.next == self.end or w != self.w:
                with gil:
                    k = min(self.n_expected - self.next, BATCH_SIZE)
                    self.prepare(&self.expected[self.next], k, w)
                self.first, self.end = self.next, self.next + k
            ready = <Ready*>self.ready.data + (self.next - self.first)
            self.next += 1
        self.open_cut(ready.entries[0].value, ready.gain)
        for k in range(1, ready.count):
            self.add_part(SINGLE, 0, ready.entries[k].index, ready.entries[k].value)
        return 0

    cdef view(self, const double* w):
        """Return a new array, since a plug-in may take the same one for the same weights."""
        if w != self.w:
            self.weights, self.w = np.asarray(<double[:self.size_psi]><double*>w), w
            self.weights.flags.writeable = False
        return self.weights.view()

    cdef int prepare(self, const int64_t* examples, Py_ssize_t count, const double* w) except -1:
        cdef Ready* ready = <Ready*>self.ready.reserve(count * sizeof(Ready))
        cdef Py_ssize_t k
        cdef bytes cut
        weights, self.cuts = self.view(w), []
        self.answers.ask(examples, count, weights)
        if self.consults_predictions and self.predictions is not None:
            self.predictions.ask(examples, count, weights)
            for k in range(count):
                self.remember(examples[k], self.cut_of(self.predictions, k, examples[k]))
        for k in range(count):
            cut = self.cut_of(self.answers, k, examples[k])
            if self.known is not None:
                cut = self.best(examples[k], cut)
            self.cuts.append(cut)
            ready[k] = Ready(entries_of(cut), length_of(cut), -product(cut, 1, w))
        return 0

    cdef bytes best(self, Py_ssize_t example, bytes found):
        cdef bytes best = found, other
        cdef double own = max(self.violation(found), 0)  # the truth is an output too
        cdef double most = own, violation
        for other in <tuple?>self.known[example]:
            violation = self.violation(other)
            if violation > most:
                best, most = other, violation
        if best is not found and self.missed is not None:
            self.missed(example, self.weights, own, best)
        if most > 0:
            self.remember(example, best)
        return best

    cdef bytes cut_of(self, Answers answers, Py_ssize_t number, Py_ssize_t example):
        """Return an answer's loss, and Ψ(x, truth) - Ψ(x, answer) with each index once."""
        cdef bytes found = answers.vectors[number], truth = self.truths[example], vector
        if found is None:
            return NO_CUT
        cdef Py_ssize_t k, count = 1, most = 1 + length_of(truth) + length_of(found)
        cdef Entry* cut = <Entry*>self.scratch.reserve(most * sizeof(Entry))
        cdef const Entry* entries
        cdef double* sums = &self.sums[0]
        cdef double sign = 1, lead = 0
        cut[0] = Entry(0, answers.losses[number])
        if found != truth:
            for vector in (truth, found):
                entries = entries_of(vector)
                for k in range(length_of(vector)):
                    sums[entries[k].index] += sign * entries[k].value
                sign = -1
            for vector in (truth, found):
                entries = entries_of(vector)
                for k in range(length_of(vector)):
                    if sums[entries[k].index] != 0:
                        cut[count] = Entry(entries[k].index, sums[entries[k].index])
                        lead += cut[count].value * self.w[cut[count].index]
                        sums[entries[k].index], count = 0, count + 1
        if self.known is None and count > 1:
            cut[0].value = 1 + 2 * max(lead, 0)
        return PyBytes_FromStringAndSize(<char*>cut, count * sizeof(Entry))

    cdef double violation(self, bytes cut) except? -1:
        return violation_of(self.rule, entries_of(cut)[0].value, -product(cut, 1, self.w))

    cdef int remember(self, Py_ssize_t example, bytes cut) except -1:
        cdef tuple known = self.known[example]
        if not known or known[0] != cut:
            others = [each for each in known if each != cut]
            self.known[example] = (cut, *others[:MOST_KNOWN - 1])
        return 0
