"""The dual over pieces whose spans overlap in a chain.

    maximise  b·α - ½ αᵀGα   subject to  α >= 0,  and at each place  Σ α <= cap

where the sum is over the pieces that cover the place. This is a flow of size `cap`
along the places: a piece is an edge across its span, and the truth has an edge across
each place, which carries the rest. Every route is a constraint of the example.

A round finds the route of highest gradient and the lowest among those with flow
(Garber and Meshi 2016). Where they differ they form cycles, and each cycle gets
an exact line search of its own.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from svmstruct_py.cython_ext.solvers.block_qp cimport BlockQP, move


cdef enum:
    TRUTH = -1
    BEST = 0
    WORST = 1


cdef inline void relax(Route* route, double value, int32_t edge) noexcept nogil:
    if value > route.value:
        route.value, route.last = value, edge


cdef inline double find_routes(
    Network* network, const double* values, const double* alpha, int kind
) noexcept nogil:
    """Find the BEST route to each place, or the WORST with flow, as minus its value."""
    cdef Place* places = network.places
    cdef int32_t origin = network.extent.first, length = network.extent.end - origin
    cdef int32_t place, member = 0
    cdef double here
    for place in range(1, length + 1):
        places[place].routes[kind].value = -INFINITY
    places[0].routes[kind].value = 0
    for place in range(length):
        here = places[place].routes[kind].value
        if kind == BEST or places[place].room > 0:
            relax(&places[place + 1].routes[kind], here, TRUTH)
        while member < network.size and network.spans[member].first == origin + place:
            if kind == BEST or alpha[member] > 0:
                relax(
                    &places[network.spans[member].end - origin].routes[kind],
                    here + values[member] if kind == BEST else here - values[member],
                    member,
                )
            member += 1
    return places[length].routes[kind].value


cdef double best_combination(Network* network, const double* values) noexcept nogil:
    """Return the largest sum of `values` over members with disjoint spans, or 0."""
    return find_routes(network, values, NULL, BEST)


cdef void find_room(BlockQP* qp, Network* network) noexcept nogil:
    cdef int32_t origin = network.extent.first, length = network.extent.end - origin, place
    cdef Place* places = network.places
    cdef Py_ssize_t member
    cdef double load = 0
    for place in range(length + 1):
        places[place].room = 0
    for member in range(network.size):
        places[network.spans[member].first - origin].room += qp.alpha[member]
        places[network.spans[member].end - origin].room -= qp.alpha[member]
    for place in range(length):
        load += places[place].room
        places[place].room = qp.cap - load if load < qp.cap * (1 - 1e-13) else 0


cdef int32_t push_cycle(BlockQP* qp, Network* network, int32_t end) noexcept nogil:
    """Follow both routes back from `end` until they meet, and shift flow; return that place."""
    cdef int32_t origin = network.extent.first, up = end, down = end, edge
    cdef int32_t* cycle = network.cycle  # gaining members as k, losing ones as ~k
    cdef Py_ssize_t count = 0, i, j
    cdef double limit = INFINITY, slope = 0, curvature = 0, step, product
    edge = network.places[end].routes[BEST].last
    if edge == network.places[end].routes[WORST].last:
        return end - 1 if edge == TRUTH else network.spans[edge].first - origin
    while up == end or up != down:
        if up >= down:
            edge = network.places[up].routes[BEST].last
            up = up - 1 if edge == TRUTH else network.spans[edge].first - origin
            if edge != TRUTH:
                slope += qp.gradient[edge]
                cycle[count] = edge
                count += 1
        else:
            edge = network.places[down].routes[WORST].last
            down = down - 1 if edge == TRUTH else network.spans[edge].first - origin
            limit = min(limit, network.places[down].room if edge == TRUTH else qp.alpha[edge])
            if edge != TRUTH:
                slope -= qp.gradient[edge]
                cycle[count] = ~edge
                count += 1
    if slope <= 0:
        return up
    for i in range(count):
        for j in range(count):
            product = qp.gram[max(cycle[i], ~cycle[i]) * qp.size + max(cycle[j], ~cycle[j])]
            curvature += product if (cycle[i] < 0) == (cycle[j] < 0) else -product
    step = slope / curvature if slope < limit * curvature else limit
    for i in range(count):
        move(qp, max(cycle[i], ~cycle[i]), step if cycle[i] >= 0 else -step)
    return up


cdef void ascend_spans(
    BlockQP* qp, Network* network, double shrinkage, Py_ssize_t max_rounds
) noexcept nogil:
    """Improve α until the routes' spread is down to `shrinkage` times its first value."""
    cdef double spread, tolerance = 0
    cdef int32_t place
    cdef Py_ssize_t n_rounds
    for n_rounds in range(max_rounds):
        find_room(qp, network)
        spread = find_routes(network, qp.gradient, qp.alpha, BEST)
        spread += find_routes(network, qp.gradient, qp.alpha, WORST)
        if n_rounds == 0:
            tolerance = max(shrinkage * spread, 0)
        if not tolerance < spread < INFINITY:
            return
        place = network.extent.end - network.extent.first
        while place:
            place = push_cycle(qp, network, place)
